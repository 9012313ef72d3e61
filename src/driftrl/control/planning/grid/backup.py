"""One step of dynamic programming, against the law that the lattice has laid out.

The value of the next state is C(forecast, state) + D(state). C is the long-run value, kept on a
coarse grid of forecasts whose nodes are the *contexts*. D is whatever a look ahead has added to it.
A driver that comes out above its forecast raises the next forecast too, and C follows that. So
the plan knows that an outage tends to last, and that a dear hour is no bargain among dearer ones.
"""

from typing import NamedTuple

import numpy as np

from driftrl.control.constants import ROUNDING
from driftrl.control.planning.grid.lattice import INPUTS, SEEN, Lattice
from driftrl.control.planning.grid.pages import Pages
from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import compiled, compiled_apart, part
from driftrl.jit.indexing import span
from driftrl.systems.corners import find_corners, strides_of
from driftrl.systems.grid import SMALL_SYSTEM

_MOST_CONTEXTS, _FEW_CONTEXTS, MOST_VALUES = 32, 10, 2**22
ADDED, LATER, BEST = range(3)


@part
class Values(NamedTuple):
    long_run: Floats  # C, as [contexts, states]
    levels: int  # of the grid, for each driver
    strides: Ints
    by_state: Floats  # [(D, and two rows of scratch), states]
    worth: Floats  # scratch, by pair

    @staticmethod
    def new(n_states: int, n_actions: int, n_drivers: int) -> "Values":
        is_small = n_states * n_actions <= SMALL_SYSTEM or n_drivers > 1
        most = min(_MOST_CONTEXTS if is_small else _FEW_CONTEXTS, MOST_VALUES // n_states)
        levels = int(most ** (1 / max(1, n_drivers)) + ROUNDING)
        long_run = np.zeros((levels**n_drivers, n_states))
        strides = strides_of([levels] * n_drivers)
        return Values(
            long_run, levels, strides, np.zeros((3, n_states)), np.zeros(n_states * n_actions)
        )

    def contexts(self) -> Floats:
        """The level of each driver's forecast in each."""
        places = np.arange(len(self.long_run))[:, None] // self.strides % self.levels
        return places / (self.levels - 1) if self.levels > 1 else places + 0.5

    def mixed(self, lattice: Lattice, corners: int, state: int) -> float:
        total = 0.0
        for index in range(corners):
            total += lattice.point[1, index] * self.long_run[lattice.corner[index], state]
        return total


@compiled
def find_contexts(values: Values, lattice: Lattice, levels: Floats, seen: int, entry: int) -> int:
    """The corners of the forecast after these listed cells. A cell of −1 brings no surprise."""
    position = lattice.point[0, : len(lattice.axes)]
    for driver in range(len(position)):
        group = SEEN if driver < lattice.groups[SEEN]["last"] else INPUTS
        listed, level = seen if group == SEEN else entry, levels[1, driver]
        if listed >= 0 and levels[2, driver]:
            surprise = lattice.level_in(lattice.cells[group, listed], driver) - levels[0, driver]
            level += levels[2, driver] * surprise
        position[driver] = (values.levels - 1) * min(1.0, max(0.0, level))
    return find_corners(position, values.strides, lattice.corner, lattice.point[1])


@compiled_apart
def weigh_actions(
    values: Values,
    lattice: Lattice,
    pages: Pages,
    levels: Floats,
    seen: int,
    pairs: tuple[int, int],
    reach: tuple[int, int],
    follows_inputs: bool,
) -> None:
    """Fill `worth` for a range of pairs, whose next states lie in the range `reach`."""
    (first, last), added, later = pairs, values.by_state[ADDED], values.by_state[LATER]
    values.worth[first:last] = 0.0
    is_sparse = (last - first) * pages.chance.shape[1] < reach[1] - reach[0] and follows_inputs
    for entry in range(lattice.groups[INPUTS]["count"]):
        page = lattice.cell(seen, entry)
        if follows_inputs or entry == 0:
            corners = find_contexts(values, lattice, levels, seen, entry if follows_inputs else -1)
            if is_sparse:
                for outcome in range(pages.chance.shape[1]):
                    for pair in span(first, last):
                        state = pages.next_state[page, outcome, pair]
                        later[state] = added[state] + values.mixed(lattice, corners, state)
            else:
                for state in span(reach[0], reach[1]):
                    later[state] = added[state]
                for index in range(corners):
                    row, share = values.long_run[lattice.corner[index]], lattice.point[1, index]
                    for state in span(reach[0], reach[1]):
                        later[state] += share * row[state]
        pages.add_worth(page, lattice.weights[INPUTS, entry], first, last, later, values.worth)


@compiled_apart
def back_up(
    values: Values,
    lattice: Lattice,
    pages: Pages,
    levels: Floats,
    states: tuple[int, int],
    reach: tuple[int, int],
    follows_inputs: bool,
    found: Floats,
) -> None:
    """The values of a range of states before anything is seen, relative to the best of them.

    A state in which nothing is allowed counts as the worst of the others.
    """
    (first, last), best = states, values.by_state[BEST]
    n_actions, least, most = len(values.worth) // len(best), np.inf, -np.inf
    best[first:last] = 0.0
    for seen in range(lattice.groups[SEEN]["count"]):
        pairs = first * n_actions, last * n_actions
        weigh_actions(values, lattice, pages, levels, seen, pairs, reach, follows_inputs)
        for state in range(first, last):
            top = -np.inf
            for pair in span(state * n_actions, (state + 1) * n_actions):
                top = max(top, values.worth[pair])
            best[state] += lattice.weights[SEEN, seen] * top
    for state in span(first, last):
        if best[state] > -np.inf:
            least, most = min(least, best[state]), max(most, best[state])
    for state in span(first, last):
        found[state] = max(best[state], least) - most if most > -np.inf else 0.0
