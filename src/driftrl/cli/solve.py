"""``driftrl solve``."""

import math
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from driftrl.cli import options
from driftrl.cli.output import as_json, print_lines, print_table
from driftrl.core.errors import ConvergenceError, InputError

if TYPE_CHECKING:
    from driftrl.mdp.model import MDP

# A diameter is a shortest path problem for every state, which takes seconds beyond this.
_MOST_DIAMETER_STATES = 200
_MOST_ROWS = 60


@options.with_trace_options
def solve(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="A model file or an environment.")],
    step: Annotated[int, typer.Option(metavar="N", help="Solve the model of this step.")] = 0,
    seed: Annotated[int, typer.Option(metavar="N", help="The seed of a random environment.")] = 0,
    horizon: options.Horizon = None,
    json: options.AsJson = False,
    **reading: Any,
) -> None:
    """Find a known model's optimal gain, bias and policy."""
    from driftrl.mdp import solver

    env = options.environment_for(model, reading)
    path = env.path(options.steps_in(horizon), seed)
    if step >= path.horizon:
        way_out = "" if path.horizon == env.length else "; raise --horizon to go further"
        raise InputError(f"--step is {step:,}, but the last step is {path.horizon - 1:,}{way_out}")
    mdp = path.model(step)
    best = solver.solve(mdp)
    answer = {
        "model": env.name,
        "step": step,
        "seed": seed if env.varies_with_seed else None,
        "state_names": env.state_names,
        "action_names": env.action_names,
        "gain": best.gain.tolist(),
        "bias": best.bias.tolist(),
        "policy": best.policy.tolist(),
        "iterations": int(best.iterations),
        "residual": float(best.residual),
        **_affordable_diameter(mdp),
    }
    if json:
        typer.echo(as_json(answer))
        return
    of_seed = f", seed {seed}" if env.varies_with_seed else ""
    sizes = f"{mdp.n_states:,} states, {mdp.n_actions:,} actions"
    print_lines([f"{env.name}: the model of step {step:,}{of_seed}; {sizes}"])
    _print_answer(answer)


def _affordable_diameter(mdp: "MDP") -> dict[str, float]:
    from driftrl.mdp.diameter import diameter

    if mdp.n_states <= _MOST_DIAMETER_STATES:
        # Travel times beyond double precision take nothing away from the solution.
        with suppress(ConvergenceError):
            return {"diameter": float(diameter(mdp))}
    return {}


def _print_answer(answer: dict[str, Any]) -> None:
    gains = [f"{gain:z.10g}" for gain in answer["gain"]]
    least, most = (f"{pick(answer['gain']):z.10g}" for pick in (min, max))
    facts = [f"gain {least}" if least == most else f"gain {least} to {most}, by start state"]
    if "diameter" in answer:
        diameter = answer["diameter"]
        facts.append(f"diameter {diameter:.6g}" if math.isfinite(diameter) else "diameter infinite")
    facts.append(f"{answer['iterations']:,} iterations, residual {answer['residual']:.1e}")
    print_lines(["; ".join(facts), ""])

    def row(state: int) -> list[str]:
        return [
            _label(answer["state_names"], state),
            _label(answer["action_names"], answer["policy"][state]),
            f"{answer['bias'][state]:z.6g}",
            gains[state],
        ]

    states, half = range(len(gains)), _MOST_ROWS // 2
    is_abridged = len(states) > _MOST_ROWS
    rows = [["state", "action", "bias", "gain"]]
    if is_abridged:
        rows += [*map(row, states[:half]), ["..."] * 4, *map(row, states[-half:])]
    else:
        rows += map(row, states)
    print_table([cells[:-1] for cells in rows] if least == most else rows)
    if is_abridged:
        print_lines(["", f"{len(states) - _MOST_ROWS:,} states are left out; --json has them all."])


def _label(names: tuple[str, ...] | None, number: int) -> str:
    return names[number] if names else str(number)
