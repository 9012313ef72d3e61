"""``driftrl compare``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from driftrl.cli import options
from driftrl.cli.folder import check_writable
from driftrl.cli.output import as_json, print_lines, print_ranking

if TYPE_CHECKING:
    from driftrl.evaluation.results import Results

RESULTS_FILE, PLOT_FILE = "results.json", "regret.png"


def compare(
    env: Annotated[
        str | None,
        typer.Argument(metavar="ENV", help="name, name:key=value,key=value or a model file."),
    ] = None,
    agents: Annotated[
        list[str] | None,
        typer.Option(
            "--agent", metavar="AGENT", help="name or name:key=value,... Repeat for more."
        ),
    ] = None,
    horizon: options.Horizon = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Run seeds 0 to N-1.")] = 10,
    workers: options.Workers = None,
    trace: options.TraceFile = None,
    column: options.Column = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help=f"Write {RESULTS_FILE} and {PLOT_FILE}.")
    ] = None,
    json: options.AsJson = False,
    no_oracle: Annotated[
        bool, typer.Option("--no-oracle", help="Rewards only, for very large models.")
    ] = False,
    gain_regret: Annotated[
        bool, typer.Option("--gain-regret", help="Add regret against each step's optimal gain.")
    ] = False,
) -> None:
    """Rank agents on an environment.

    With no ENV it is drift, the VB-UCRL paper's benchmark. See `driftrl list` for the names.
    """
    if out is not None:
        check_writable(out, (RESULTS_FILE, PLOT_FILE))
    from driftrl.cli.progress import progress_bar

    with progress_bar() as advance:
        from driftrl.evaluation import compare as evaluation

        environment = options.environment_for("drift" if env is None else env, trace, column)
        results = evaluation.compare(
            environment,
            agents or evaluation.default_agents(environment, env is None),
            horizon=options.steps_in(horizon),
            seeds=seeds,
            workers=workers,
            oracle=not no_oracle,
            gain_regret=gain_regret,
            progress=advance,
        )
    # Neither a closed pipe nor a full disk should cost the other copy of the results.
    try:
        if json:
            typer.echo(as_json(results.to_dict()))
        else:
            print_ranking(results)
    finally:
        if out is not None:
            _save(results, out)
    if out is not None and not json:
        print_lines([f"Wrote {out / RESULTS_FILE} and {out / PLOT_FILE}."])


def _save(results: "Results", folder: Path) -> None:
    from driftrl.io.atomic import atomic_write
    from driftrl.report.curves import regret_figure

    folder.mkdir(parents=True, exist_ok=True)
    with atomic_write(folder / RESULTS_FILE) as file:
        file.write_text(as_json(results.to_dict()) + "\n", encoding="utf-8")
    figure = regret_figure(results)
    with atomic_write(folder / PLOT_FILE) as file:
        figure.savefig(file, dpi=150)
