"""One step of dynamic programming, against the law that the lattice has laid out.

The value of the next state is C(forecast, state) + D(state). C is the long-run value, kept on a
coarse grid of forecasts whose nodes are the *contexts*. D is whatever a look ahead has added to it.
A reading that comes out above its forecast raises the next forecast too, and C follows that. So
the plan knows that an outage tends to last, and that a dear hour is no bargain among dearer ones.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.forecast.outside.form import level_of, to_model
from driftrl.agents.forecast.outside.predictor import Predictor
from driftrl.agents.forecast.planning.lattice import INPUTS, SIGNALS, Lattice
from driftrl.agents.forecast.planning.pages import Pages
from driftrl.core.arrays import Floats, Ints, Records, records
from driftrl.jit.compile import compiled, compiled_apart, part
from driftrl.jit.indexing import span
from driftrl.systems.corners import find_corners, strides_of

_MOST_CONTEXTS, _FEW_CONTEXTS, _MOST_VALUES = 32, 10, 2**22
SMALL_SYSTEM = 3000  # pairs


@part
class Values(NamedTuple):
    long_run: Floats  # C, as [contexts, states]
    levels: int  # of the grid, for each reading
    strides: Ints
    added: Floats  # D; this and the rest are scratch
    later: Floats
    best: Floats
    worth: Floats  # by pair
    onward: Records  # for each reading: how its next forecast depends on its value

    @staticmethod
    def new(n_states: int, n_actions: int, n_readings: int) -> "Values":
        is_small = n_states * n_actions <= SMALL_SYSTEM or n_readings > 1
        most = min(_MOST_CONTEXTS if is_small else _FEW_CONTEXTS, _MOST_VALUES // n_states)
        levels = int(most ** (1 / max(1, n_readings)) + 1e-9)
        return Values(
            np.zeros((levels**n_readings, n_states)),
            levels,
            strides_of([levels] * n_readings),
            np.zeros(n_states),
            np.zeros(n_states),
            np.zeros(n_states),
            np.zeros(n_states * n_actions),
            records(n_readings, mean=float, gain=float, next_mean=float),
        )

    def expect(self, model: Predictor, reading: int, now: Records, next_mean: float) -> None:
        onward = self.onward[reading]
        onward["mean"], onward["next_mean"] = now[reading]["mean"], next_mean
        onward["gain"] = model.gain(reading) if now[reading]["size"] else 0.0

    def mixed(self, lattice: Lattice, corners: int, state: int) -> float:
        total = 0.0
        for index in range(corners):
            total += lattice.share[index] * self.long_run[lattice.corner[index], state]
        return total


@compiled
def find_contexts(
    values: Values, lattice: Lattice, model: Predictor, signal: int, entry: int
) -> int:
    """The corners of the forecast after these listed cells. A cell of −1 brings no surprise."""
    for reading in range(len(values.onward)):
        onward, scale = values.onward[reading], model.scales[reading]
        group = SIGNALS if reading < lattice.groups[SIGNALS]["last"] else INPUTS
        listed, mean = signal if group == SIGNALS else entry, onward["next_mean"]
        if listed >= 0 and onward["gain"]:
            value = to_model(scale, lattice.value_in(lattice.cells[group, listed], reading))
            mean += onward["gain"] * (value - onward["mean"])
        lattice.position[reading] = (values.levels - 1) * min(1.0, max(0.0, level_of(scale, mean)))
    return find_corners(lattice.position, values.strides, lattice.corner, lattice.share)


@compiled_apart
def weigh_actions(
    values: Values,
    lattice: Lattice,
    pages: Pages,
    model: Predictor,
    signal: int,
    first: int,
    last: int,
    reach: tuple[int, int],
    follows_inputs: bool,
) -> None:
    """Fill `worth` for pairs first..last-1, whose next states lie in the range `reach`."""
    values.worth[first:last] = 0.0
    later = values.later
    is_sparse = (last - first) * pages.chance.shape[1] < reach[1] - reach[0] and follows_inputs
    for entry in range(lattice.groups[INPUTS]["count"]):
        page = pages.page_of[lattice.cell(signal, entry)]
        if follows_inputs or entry == 0:
            corners = find_contexts(values, lattice, model, signal, entry if follows_inputs else -1)
            if is_sparse:
                for outcome in range(pages.chance.shape[1]):
                    for pair in span(first, last):
                        state = pages.next_state[page, outcome, pair]
                        later[state] = values.added[state] + values.mixed(lattice, corners, state)
            else:
                for state in span(reach[0], reach[1]):
                    later[state] = values.added[state]
                for index in range(corners):
                    row, share = values.long_run[lattice.corner[index]], lattice.share[index]
                    for state in span(reach[0], reach[1]):
                        later[state] += share * row[state]
        pages.add_worth(page, lattice.chances[INPUTS, entry], first, last, later, values.worth)


@compiled_apart
def back_up(
    values: Values,
    lattice: Lattice,
    pages: Pages,
    model: Predictor,
    states: tuple[int, int],
    reach: tuple[int, int],
    follows_inputs: bool,
    found: Floats,
) -> None:
    """The values of a range of states before the signals are seen, relative to its first."""
    (first, last), best = states, values.best
    n_actions = len(values.worth) // len(best)
    best[first:last] = 0.0
    for signal in range(lattice.groups[SIGNALS]["count"]):
        low, high = first * n_actions, last * n_actions
        weigh_actions(values, lattice, pages, model, signal, low, high, reach, follows_inputs)
        for state in range(first, last):
            top = -np.inf
            for pair in span(state * n_actions, (state + 1) * n_actions):
                top = max(top, values.worth[pair])
            best[state] += lattice.chances[SIGNALS, signal] * top
    for state in span(first, last):
        found[state] = best[state] - best[first]
