"""The dynamics as the planner reads them: a *page* of every pair's outcomes for each cell."""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrl.control.contracts import Dynamics
from driftrl.core.arrays import Floats, Ints
from driftrl.core.limits import MAX_ENTRIES, check_limit
from driftrl.jit.compile import part
from driftrl.jit.indexing import span
from driftrl.systems.batches import Moves
from driftrl.systems.grid import Grid
from driftrl.systems.tables import failures, table_of

_CALLS_AT_ONCE = 2**15


@part
class Pages(NamedTuple):
    reward: Floats  # [cells, pairs]; −∞ where the action is forbidden
    next_state: NDArray[np.uint32]  # [cells, outcomes, pairs]
    chance: NDArray[np.float32]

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


class Book(NamedTuple):
    pages: Pages
    cell_of: dict[tuple[float, ...], int]  # the points at which no call failed

    @staticmethod
    def write(
        grid: Grid,
        dynamics: Dynamics,
        nodes: list[Floats],
        settings: Floats,
        earlier: "Book | None",
    ) -> "Book":
        """A call that fails, as beyond what `step` is meant for, takes the nearest cell's
        outcome."""
        points = list(product(*(x.tolist() for x in nodes)))
        known = earlier.cell_of if earlier else {}
        if earlier and list(known) == points and len(earlier.pages.reward) == len(points):
            return earlier
        fresh = np.array(
            [cell for cell, point in enumerate(points) if point not in known], np.int64
        )
        given = np.column_stack(
            [np.reshape(points, (len(points), -1)), np.tile(settings, (len(points), 1))]
        )
        pages = _blank(len(points), earlier.pages.chance.shape[1] if earlier else 1, grid.n_pairs)
        for cell, point in enumerate(points):
            if earlier and point in known:
                for field in range(len(pages)):
                    pages[field][cell] = earlier.pages[field][known[point]]
        batch = max(1, _CALLS_AT_ONCE // grid.n_pairs)
        for first in range(0, grid.n_pairs if len(fresh) else 0, _CALLS_AT_ONCE):
            pairs = slice(first, min(grid.n_pairs, first + _CALLS_AT_ONCE))
            asked = grid.pairs(np.arange(pairs.start, pairs.stop))
            for cells in np.split(fresh, range(batch, len(fresh), batch)):
                pages = _entered(pages, cells, pairs, grid, dynamics(*asked, given[cells, :, None]))
        failed = [cell for cell in fresh.tolist() if np.isnan(pages.reward[cell].max())]
        _mend(pages, failed, [len(each) for each in nodes])
        return Book(pages, {point: cell for cell, point in enumerate(points) if cell not in failed})


def _blank(cells: int, width: int, pairs: int) -> Pages:
    check_limit(
        "the size of the step's tables", cells * width * pairs, MAX_ENTRIES, "use fewer levels"
    )
    shape = cells, width, pairs
    return Pages(np.empty((cells, pairs)), np.zeros(shape, np.uint32), np.zeros(shape, np.float32))


def _entered(pages: Pages, cells: Ints, pairs: slice, grid: Grid, moves: Moves) -> Pages:
    table = table_of(grid, moves)
    if (width := table.chance.shape[2]) > (present := pages.chance.shape[1]):
        wider = _blank(len(pages.reward), width, grid.n_pairs)._replace(reward=pages.reward)
        wider.next_state[:, :present], wider.chance[:, :present] = pages[1:]
        pages = wider
    reward = np.where(moves.checks[:, 0] > 0, moves.reward, -np.inf)
    pages.reward[cells, pairs] = np.where(failures(grid, moves), np.nan, reward)
    pages.next_state[cells, :width, pairs] = table.next_state.swapaxes(1, 2)
    pages.chance[cells, :width, pairs] = np.nan_to_num(table.chance.swapaxes(1, 2))
    return pages


def _mend(pages: Pages, failed: list[int], sizes: list[int]) -> None:
    places = np.indices(sizes).reshape(len(sizes), -1) if sizes else np.zeros((0, 1))
    is_broken = np.isnan(pages.reward) if failed else pages.reward[:0] > 0
    for cell in failed:
        pairs = np.flatnonzero(is_broken[cell])
        distances = np.abs(places - places[:, [cell]]).sum(axis=0)
        nearest = np.where(is_broken[:, pairs], np.inf, distances[:, None]).argmin(axis=0)
        pages.reward[cell, pairs] = np.where(
            is_broken[nearest, pairs], -np.inf, pages.reward[nearest, pairs]
        )
        for array in pages[1:]:
            array[cell, :, pairs] = array[nearest, :, pairs]
