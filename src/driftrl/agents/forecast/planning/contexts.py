"""The long-run value of each state, for each level that the forecasts may stand at.

A *context* is a node of a coarse grid of forecasts. It leads to the forecast that typically follows
it. Value iteration over (context, state) runs in the background, a little at each decision, and
all units share it.

Where a state reading is a counter that nothing else affects, such as the chunk of a video, its
levels are *layers*. Sweeping them backward does the work of many sweeps in one.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.forecast.outside.form import level_of
from driftrl.agents.forecast.outside.predictor import Predictor
from driftrl.agents.forecast.planning.lattice import Lattice, lay_out
from driftrl.agents.forecast.planning.pages import Pages, back_up
from driftrl.core.arrays import Floats, Ints, Records, records
from driftrl.jit.compile import compiled_apart, part
from driftrl.jit.indexing import span
from driftrl.systems.corners import find_corners, strides_of

LEAST_CHANCE = 1e-3
_MOST_CONTEXTS, _MOST_LEVELS, _MOST_VALUES = 32, 10, 2**22
_STEPS_PER_SWEEP = 24
# Work is counted in multiplications, of about a nanosecond each.
_MOST_WORK_PER_STEP = 40_000
_MOST_WORK_TO_CATCH_UP = 2e8


def new_forecasts(leads: int, n_readings: int) -> Records:
    return records(leads * n_readings, mean=float, size=float).reshape(leads, n_readings)


@part
class Contexts(NamedTuple):
    values: Floats  # [contexts, states]
    progress: Records
    strides: Ints
    following: Ints  # the layer that each layer leads to
    order: Ints
    forecast: Records  # this and the rest are scratch
    later: Floats

    @staticmethod
    def new(n_states: int, n_readings: int, following: Ints) -> "Contexts":
        most = min(_MOST_CONTEXTS, _MOST_VALUES // n_states)
        levels = min(_MOST_LEVELS, int(most ** (1 / max(1, n_readings)) + 1e-9))
        progress = records(1, levels=np.int64, turn=np.int64, owed=float, work=float)
        progress["levels"] = levels
        return Contexts(
            np.zeros((levels**n_readings, n_states)),
            progress,
            strides_of([levels] * n_readings),
            following,
            _backward_order(following),
            new_forecasts(1, n_readings)[0],
            np.zeros(n_states),
        )

    def turns_per_sweep(self) -> int:
        return len(self.values) * len(self.order)

    def catch_up(self, steps: int) -> None:
        """Owe enough sweeps to carry a change across this many steps."""
        turns = self.turns_per_sweep() * max(1, -(-steps // len(self.order)))
        work = max(self.progress[0]["work"], 8.0 * len(self.later) / len(self.order))
        owed = min(turns, max(self.turns_per_sweep(), _MOST_WORK_TO_CATCH_UP / work))
        self.progress[0]["owed"] = max(self.progress[0]["owed"], owed)

    def earn_a_step(self) -> None:
        progress = self.progress[0]
        affordable = _MOST_WORK_PER_STEP / max(1.0, progress["work"])
        progress["owed"] += min(self.turns_per_sweep() / _STEPS_PER_SWEEP, affordable)


@compiled_apart
def fill_later(
    contexts: Contexts, lattice: Lattice, model: Predictor, forecast: Records, layer: int
) -> None:
    """Interpolate the values of one layer, or of all if it is −1, into `contexts.later`."""
    top = contexts.progress[0]["levels"] - 1
    for reading in range(len(forecast)):
        level = level_of(model.scales[reading], forecast[reading]["mean"])
        lattice.position[reading] = top * min(1.0, max(0.0, level))
    count = find_corners(lattice.position, contexts.strides, lattice.corner, lattice.share)
    later, size = contexts.later, len(contexts.later) // len(contexts.order)
    first, last = (0, len(later)) if layer < 0 else (layer * size, (layer + 1) * size)
    later[first:last] = 0.0
    for index in range(count):
        values, share = contexts.values[lattice.corner[index]], lattice.share[index]
        for state in span(first, last):
            later[state] += share * values[state]


@compiled_apart
def sweep(contexts: Contexts, lattice: Lattice, pages: Pages, model: Predictor) -> bool:
    """Do the turns that are owed. False if one of them waits for a page."""
    progress, forecast = contexts.progress[0], contexts.forecast
    levels, size = progress["levels"], len(contexts.later) // len(contexts.order)
    while progress["owed"] >= 1:
        place, context = divmod(progress["turn"], len(contexts.values))
        layer = contexts.order[place]
        for reading in range(len(forecast)):
            scale, index = model.scales[reading], context // contexts.strides[reading] % levels
            level = index / (levels - 1) if levels > 1 else level_of(scale, 0.0)
            forecast[reading]["mean"] = scale["low"] + level * (scale["high"] - scale["low"])
            forecast[reading]["size"] = model.errors.size(reading, level)
        lay_out(lattice, model, forecast, LEAST_CHANCE)
        if not pages.has_all(lattice):
            return False
        for reading in range(len(forecast)):
            forecast[reading]["mean"] = model.reverted(reading, forecast[reading]["mean"])
        fill_later(contexts, lattice, model, forecast, contexts.following[layer])
        first = layer * size
        back_up(pages, lattice, first, first + size, contexts.later, contexts.values[context])
        progress["work"] += 0.1 * (pages.work(lattice, size) - progress["work"])
        progress["turn"] = (progress["turn"] + 1) % contexts.turns_per_sweep()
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
