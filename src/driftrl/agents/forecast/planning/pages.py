"""The step function as the planner reads it: a *page* of every pair's outcomes for each cell."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrl.agents.forecast.planning.lattice import INPUTS, SIGNALS, Lattice
from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import part
from driftrl.jit.indexing import span

UNWRITTEN, WANTED = -1, -2


@part
class Pages(NamedTuple):
    page_of: Ints  # by cell
    reward: Floats  # [pages, pairs]; −∞ where the action is forbidden
    next_state: NDArray[np.uint32]  # [pages, outcomes, pairs]
    chance: NDArray[np.float32]

    def has_all(self, lattice: Lattice) -> bool:
        """Whether each listed cell has a page. The others are marked for Python to write."""
        found = True
        for signal in range(lattice.groups[SIGNALS]["count"]):
            for entry in range(lattice.groups[INPUTS]["count"]):
                cell = lattice.cell(signal, entry)
                if self.page_of[cell] < 0:
                    self.page_of[cell], found = WANTED, False
        return found

    def add_worth(
        self, page: int, weight: float, first: int, last: int, later: Floats, worth: Floats
    ) -> None:
        """Add weight · (reward + the expected value of the next state) for pairs first..last-1."""
        reward, after, chance = self.reward[page], self.next_state[page], self.chance[page]
        for pair in span(first, last):
            worth[pair] += weight * (reward[pair] + later[after[0, pair]])
        for outcome in range(1, len(chance)):
            # Differences keep single-precision chances from scaling the values' common part.
            for pair in span(first, last):
                rise = later[after[outcome, pair]] - later[after[0, pair]]
                worth[pair] += weight * chance[outcome, pair] * rise
