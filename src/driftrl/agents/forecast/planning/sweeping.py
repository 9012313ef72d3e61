"""Value iteration for the long-run values, done a little at each decision and shared by all units.

Where a state reading is a counter that nothing else affects, such as the chunk of a video, its
levels are *layers*. Sweeping them backward does the work of many sweeps in one.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.forecast.outside.form import level_of
from driftrl.agents.forecast.outside.predictor import Predictor, new_forecasts
from driftrl.agents.forecast.planning.backup import Values, back_up
from driftrl.agents.forecast.planning.lattice import INPUTS, SIGNALS, Lattice, lay_out
from driftrl.agents.forecast.planning.pages import Pages
from driftrl.core.arrays import Ints, Records, records
from driftrl.jit.compile import compiled_apart, part

_LEAST_CHANCE = 1e-3
_STEPS_PER_SWEEP = 64
# Work is counted in outcomes weighed, at about two nanoseconds each.
_MOST_WORK_PER_STEP = 10_000
_MOST_WORK_TO_CATCH_UP = 1e8


@part
class Sweeper(NamedTuple):
    """A *turn* backs up one layer of one context."""

    progress: Records
    following: Ints  # the layer that each layer leads to
    order: Ints
    forecast: Records  # scratch

    @staticmethod
    def new(values: Values, following: Ints) -> "Sweeper":
        progress = records(1, turns=np.int64, turn=np.int64, owed=float, work=float)
        progress[0] = (
            len(values.long_run) * len(following),
            0,
            0,
            len(values.worth) / len(following),
        )
        forecast = new_forecasts(1, len(values.onward))[0]
        return Sweeper(progress, following, _backward_order(following), forecast)

    def catch_up(self, steps: int) -> None:
        """Owe enough sweeps to carry a change across this many steps."""
        progress = self.progress[0]
        wanted = progress["turns"] * -(-steps // len(self.order))
        affordable = max(progress["turns"], _MOST_WORK_TO_CATCH_UP / progress["work"])
        progress["owed"] = max(progress["owed"], min(wanted, affordable))

    def earn_a_step(self) -> None:
        progress = self.progress[0]
        affordable = _MOST_WORK_PER_STEP / progress["work"]
        progress["owed"] += min(progress["turns"] / _STEPS_PER_SWEEP, affordable)


@compiled_apart
def sweep(
    sweeper: Sweeper, values: Values, lattice: Lattice, pages: Pages, model: Predictor
) -> bool:
    """Do the turns that are owed. False if one of them waits for a page."""
    progress, forecast = sweeper.progress[0], sweeper.forecast
    levels, size = values.levels, len(values.later) // len(sweeper.order)
    while progress["owed"] >= 1:
        place, context = divmod(progress["turn"], len(values.long_run))
        for reading in range(len(forecast)):
            scale, index = model.scales[reading], context // values.strides[reading] % levels
            level = index / (levels - 1) if levels > 1 else level_of(scale, 0.0)
            mean = scale["low"] + level * (scale["high"] - scale["low"])
            forecast[reading]["mean"] = mean
            forecast[reading]["size"] = model.errors.size(reading, level)
            values.expect(model, reading, forecast, model.reverted(reading, mean))
        lay_out(lattice, model, forecast, _LEAST_CHANCE, True)
        if not pages.has_all(lattice):
            return False
        layer = sweeper.order[place]
        first, onward = layer * size, sweeper.following[layer] * size
        values.added[onward : onward + size] = 0.0
        states, reach = (first, first + size), (onward, onward + size)
        back_up(values, lattice, pages, model, states, reach, True, values.long_run[context])
        cells = lattice.groups[SIGNALS]["count"] * lattice.groups[INPUTS]["count"]
        work = cells * pages.chance[0].size / len(sweeper.order)
        progress["work"] += 0.2 * (work - progress["work"])
        progress["turn"] = (progress["turn"] + 1) % progress["turns"]
        progress["owed"] -= 1
    return True


def _backward_order(following: Ints) -> Ints:
    """Each layer comes after the one that it leads to, but for one in each loop."""
    order: dict[int, None] = {}
    for start in range(len(following)):
        walk: dict[int, None] = {}
        layer = start
        while layer not in order and layer not in walk:
            walk[layer] = None
            layer = int(following[layer])
        order |= dict.fromkeys(reversed(walk))
    return np.array(list(order), np.int64)
