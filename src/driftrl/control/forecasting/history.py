"""One unit's drivers, with a row for each of its steps."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from driftrl.control.constants import PRIOR_ROWS
from driftrl.core.arrays import Bools, Floats, Ints

MOST_ROWS = 2**16
# A step with no outcome holds the later ones back, until this many of those have had theirs.
_PATIENCE = 32
MOST_OPEN = 1024

# A row is (INSTANT, WALL, IS_CLOSED) and then, for each driver, the cells from VALUE on. A value
# that is only known to lie between two bounds has the upper in UPPER, and a draw of it in DRAWN.
# A glitch has no VALUE, and is kept in UPPER.
INSTANT, WALL, IS_CLOSED, DRIVERS = range(4)
VALUE, UPPER, TOLD, EXPECTED, DRAWN, CELLS = range(6)


class Moment(NamedTuple):
    """In seconds or, if decisions have no times, in steps."""

    instant: float
    wall: float  # the same by the wall clock, which is the one that daily habits follow


def new_rows(count: int, n_drivers: int) -> Floats:
    return np.full((count, DRIVERS + CELLS * n_drivers), np.nan)


def cells(rows: Floats, cell: int) -> Floats:
    """A view [rows, drivers]."""
    return rows[..., DRIVERS + cell :: CELLS]


class History:
    """Steps before `final` will not change. The first `dropped` are no longer held."""

    __slots__ = "count", "dropped", "final", "newest", "store"

    def __init__(self, n_drivers: int) -> None:
        self.store = new_rows(PRIOR_ROWS, n_drivers)
        self.count = self.dropped = self.final = self.newest = 0

    @property
    def rows(self) -> Floats:
        return self.store[: self.count - self.dropped]

    def between(self, first: int, last: int) -> Floats:
        first, last = first - self.dropped, last - self.dropped
        return self.store[first if first > 0 else 0 : last if last > 0 else 0]

    def moment(self, step: int) -> Moment:
        item = self.store.item
        return Moment(item(step - self.dropped, INSTANT), item(step - self.dropped, WALL))

    def put(self, step: int, row: Floats, most: Callable[[], int]) -> None:
        """Add the next step, or replace the last. Of `most()` rows, the oldest quarter goes."""
        if step - self.dropped == len(self.store):
            spare = min(len(self.store) // 4, self.final - self.dropped) * (
                len(self.store) >= most()
            )
            self.dropped += spare
            self.store = np.concatenate(
                [self.store[spare:], self.store[: spare or len(self.store)]]
            )
        self.store[step - self.dropped], self.count = row, step + 1

    def replace(self, rows: Floats, count: int, final: int, room: int = 0) -> None:
        self.store = np.concatenate(
            [rows, np.empty((room - len(rows) if room else PRIOR_ROWS, rows.shape[1]))]
        )
        self.count, self.dropped, self.final = count, count - len(rows), final
        self.newest = max(self.newest, final)

    def close(self, step: int, lower: list[float], upper: list[float] | None) -> None:
        """Enter the inputs, which are the last drivers. NaN stands for one that was not seen."""
        if step >= self.dropped:
            store, row = self.store, step - self.dropped
            store[row, IS_CLOSED] = 1.0
            if step > self.newest:
                self.newest = step
            for place, value in enumerate(lower, -len(lower)):
                store[row, CELLS * place + VALUE] = value
            if upper:
                store[row, UPPER - CELLS * len(upper) :: CELLS] = upper

    def correct(self, steps: Ints, inputs: Floats, is_censored: Bools) -> int:
        """Replace these steps' inputs, but for any that is NaN. Return how many differed."""
        places, first = steps - self.dropped, -inputs.shape[1]
        value, upper, drawn = (cells(self.rows, x)[:, first:] for x in (VALUE, UPPER, DRAWN))
        differs = (value[places] != inputs) | ((upper[places] == np.inf) != is_censored)
        rows, columns = np.nonzero(differs & ~np.isnan(inputs))
        value[places[rows], columns] = drawn[places[rows], columns] = inputs[rows, columns]
        upper[places[rows], columns] = np.where(is_censored[rows, columns], np.inf, np.nan)
        return len(rows)

    def is_whole(self, step: int) -> bool:
        """Whether no driver of the step is missing, as far as its row is still held."""
        if step < self.dropped:
            return True
        return not math.isnan(sum(self.store[step - self.dropped].tolist()[DRIVERS::CELLS]))

    def latest_values(self) -> list[float]:
        """Of each driver, the last that was seen or drawn, or NaN."""
        columns = np.fmax(cells(self.rows, VALUE), cells(self.rows, DRAWN)).T
        return [x.item(-1) if len(x) else np.nan for x in (y[~np.isnan(y)] for y in columns)]

    def drawn(self, step: int, lower: list[float]) -> list[float]:
        """A step's inputs, or their lower bounds while they have yet to be drawn."""
        rows = cells(self.between(step, step + 1), DRAWN)[:, -len(lower) :]
        return list(np.fmax.reduce([lower, *rows]).tolist())

    def last_final(self) -> list[list[float]]:
        """The drivers of the last final step, if there is one."""
        if self.final == self.dropped:
            return []
        return [self.store[self.final - self.dropped - 1].tolist()[DRIVERS + DRAWN :: CELLS]]

    def advance(self, has_inputs: bool) -> bool:
        """Whether more steps have become final. With no inputs only a later step makes one so, and
        so it does not matter when outcomes come."""
        first = self.final
        if has_inputs:
            if self.count - first > _PATIENCE:
                self.final = max(first, self.count - MOST_OPEN, self.newest - _PATIENCE)
            while self.final < self.count and self.is_closed(self.final):
                self.final += 1
        else:
            self.final = max(first, self.count - 1)
        return self.final > first

    def is_closed(self, step: int) -> bool:
        return self.store.item(step - self.dropped, IS_CLOSED) == 1
