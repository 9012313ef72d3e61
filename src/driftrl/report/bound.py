"""SW-UCRL's Theorem 1 at the window W*, from what that agent was told on each seed."""

from statistics import fmean
from typing import NamedTuple

from driftrl.core.settings import parse_spec
from driftrl.evaluation.results import AgentResult
from driftrl.studies.results import Compared


class Bound(NamedTuple):
    """Means over seeds."""

    agent: AgentResult
    diameter: float
    window: float
    regret: float


def bound_on(each: Compared) -> Bound | None:
    """None unless the experiment asks for it, and has an `sw-ucrl` that worked out its own W*."""
    sizes = each.section.display.sw_ucrl_bound
    if sizes is None:
        return None
    # Imported late, because they load the compiler.
    from driftrl.agents.recipes.bounds import sw_ucrl_bound, sw_ucrl_window
    from driftrl.agents.recipes.ucrl2 import SlidingWindowUcrl

    specs = {contender.label: contender.spec or "" for contender in each.comparison.contenders}
    for agent in each.results:
        name, values = parse_spec(specs[agent.name])
        if name.lower() == "sw-ucrl" and all("diameter" in run.told for run in agent.runs):
            delta, rows = SlidingWindowUcrl.checked(name, values).delta, []
            for run in agent.runs:
                diameter, changes = run.told["diameter"], run.told["changes"]
                problem = sizes.n_states, sizes.n_actions, run.horizon, diameter, changes
                window = sw_ucrl_window(*problem, delta)
                rows.append((diameter, window, sw_ucrl_bound(*problem, window, delta)))
            return Bound(agent, *map(fmean, zip(*rows, strict=True)))
    return None
