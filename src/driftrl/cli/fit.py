"""``driftrl fit``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from driftrl.cli.folder import check_writable
from driftrl.cli.output import print_lines
from driftrl.core.errors import InputError

Labels = Annotated[
    str | None,
    typer.Option(metavar="N|A,B,...", help="A count, or names. By default, those in the log."),
]


def fit(
    log: Annotated[Path, typer.Argument(metavar="LOG", help="A CSV or Parquet file.")],
    out: Annotated[Path, typer.Option(metavar="AGENT_FILE", help="Where to save the agent.")],
    agent: Annotated[
        str | None,
        typer.Option("--agent", metavar="AGENT", help="name:key=value,... By default, adaptive."),
    ] = None,
    states: Labels = None,
    actions: Labels = None,
    reward_range: Annotated[
        tuple[float, float] | None,
        typer.Option(metavar="LOW HIGH", help="The least and greatest reward that can occur."),
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The agent's seed.")] = None,
    resume: Annotated[
        Path | None, typer.Option(metavar="AGENT_FILE", help="Continue this saved agent.")
    ] = None,
) -> None:
    """Warm-start an agent from a log.

    The columns are state, action, reward, next_state and, optionally, step.
    """
    from driftrl.live.agent import load_agent
    from driftrl.live.fitting import learn, prepare

    if resume and any(each is not None for each in (agent, states, actions, reward_range, seed)):
        raise InputError("a resumed agent keeps its settings: give --resume only LOG and --out")
    _check_destination(out, log)
    settings = {"reward_range": reward_range, "seed": seed}
    settings |= _stated("state", states) | _stated("action", actions)
    rows, made, notes = prepare(
        log, load_agent(resume) if resume else agent or "adaptive", settings
    )
    learn(made, rows)
    verb = "Replaced" if out.exists() else "Wrote"
    out.parent.mkdir(parents=True, exist_ok=True)
    made.save(out)
    sizes = f"{made.n_states:,} states, {made.n_actions:,} actions"
    print_lines([f"{made.name} learned {len(rows.state):,} rows: {sizes}.", *notes])
    print_lines([f"{verb} {out}; `driftrl inspect` shows what it knows."])


def _check_destination(out: Path, log: Path) -> None:
    from driftrl.live.saving import stored_checksum

    check_writable(out.parent, [out.name])
    if out.exists() and log.exists() and out.samefile(log):
        raise InputError(f"--out {out} is the log itself; choose another name")
    if out.exists() and out.stat().st_size and not stored_checksum(out):
        raise InputError(f"{out} exists and is not an agent file; remove it or change --out")


def _stated(kind: str, text: str | None) -> dict[str, Any]:
    if text is None:
        return {}
    try:
        return {f"n_{kind}s": float(text)}
    except ValueError:
        names = [name.strip() for name in text.split(",")]
    if not all(names):
        raise InputError(f"--{kind}s needs a count, or names with commas between, not {text!r}")
    return {f"{kind}_names": names}
