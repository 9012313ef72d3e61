"""The step function as the planner reads it: a *page* of every pair's outcomes for each cell."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrl.agents.forecast.planning.lattice import INPUTS, SIGNALS, Lattice
from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import compiled_apart, part
from driftrl.jit.indexing import span

UNWRITTEN, WANTED = -1, -2


@part
class Pages(NamedTuple):
    page_of: Ints  # by cell
    reward: Floats  # [pages, pairs]; −∞ where the action is forbidden
    next_state: NDArray[np.uint32]  # [pages, outcomes, pairs]
    chance: NDArray[np.float32]
    worth: Floats  # scratch, by pair
    best: Floats  # scratch, by state

    def has_all(self, lattice: Lattice) -> bool:
        """Whether each listed cell has a page. The others are marked for Python to write."""
        found = True
        for signal in range(lattice.groups[SIGNALS]["count"]):
            for entry in range(lattice.groups[INPUTS]["count"]):
                cell = lattice.cell(signal, entry)
                if self.page_of[cell] < 0:
                    self.page_of[cell], found = WANTED, False
        return found

    def work(self, lattice: Lattice, states: int) -> int:
        """The multiplications in a backup of this many states."""
        cells = lattice.groups[SIGNALS]["count"] * lattice.groups[INPUTS]["count"]
        return cells * states * (len(self.worth) // len(self.best)) * self.chance.shape[1]


@compiled_apart
def weigh_actions(
    pages: Pages, lattice: Lattice, signal: int, first: int, last: int, later: Floats
) -> None:
    """Fill `pages.worth` for pairs first..last-1, given one of the listed signal cells."""
    worth = pages.worth
    worth[first:last] = 0.0
    for entry in range(lattice.groups[INPUTS]["count"]):
        page, weight = pages.page_of[lattice.cell(signal, entry)], lattice.chances[INPUTS, entry]
        reward, after, chance = pages.reward[page], pages.next_state[page], pages.chance[page]
        if len(chance) == 1:
            for pair in span(first, last):
                worth[pair] += weight * (reward[pair] + later[after[0, pair]])
            continue
        for pair in span(first, last):
            # Differences keep single-precision chances from scaling the values' common part.
            base = later[after[0, pair]]
            rise = chance[1, pair] * (later[after[1, pair]] - base)
            worth[pair] += weight * (reward[pair] + base + rise)
        for outcome in range(2, len(chance)):
            for pair in span(first, last):
                rise = later[after[outcome, pair]] - later[after[0, pair]]
                worth[pair] += weight * chance[outcome, pair] * rise


@compiled_apart
def back_up(
    pages: Pages, lattice: Lattice, first: int, last: int, later: Floats, values: Floats
) -> None:
    """The values of states first..last-1 before the signals are seen, relative to the first."""
    n_actions, best = len(pages.worth) // len(pages.best), pages.best
    best[first:last] = 0.0
    for signal in range(lattice.groups[SIGNALS]["count"]):
        weigh_actions(pages, lattice, signal, first * n_actions, last * n_actions, later)
        for state in range(first, last):
            top = -np.inf
            for pair in span(state * n_actions, (state + 1) * n_actions):
                top = max(top, pages.worth[pair])
            best[state] += lattice.chances[SIGNALS, signal] * top
    for state in span(first, last):
        values[state] = best[state] - best[first]
