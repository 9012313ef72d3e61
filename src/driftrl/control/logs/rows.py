"""A log of a System's decisions, or a history of its outside readings alone, as arrays."""

from dataclasses import dataclass, fields, replace
from datetime import tzinfo
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.systems.system import System


@dataclass(frozen=True, eq=False)
class Rows:
    """One unit after another, each from its oldest row. NaN stands for what is not known."""

    system: System
    names: tuple[str, ...]  # of the units
    is_timed: bool
    has_dates: bool
    zone: tzinfo | None  # if the times name one, and not mere offsets
    is_history: bool  # whether it shows no decisions
    interval: float  # the usual time between a unit's rows, which is 1 with no times
    absent: str | None  # the input that has no column
    notes: tuple[str, ...]
    unit: Ints
    instant: Floats  # true seconds or, with no times, the row's number in its unit
    clock: Floats  # the same by the wall clock
    state: Floats  # [rows, numbers], as are the next four
    given: Floats  # the known readings and the settings are NaN until they are filled in
    upper: Floats  # by input; where this is not NaN, `given` holds only a lower bound
    action: Floats
    next_state: Floats
    reward: Floats
    is_outside: Bools  # whether the state was beyond its limits, and so is not given
    hashes: NDArray[np.uint32]  # of the cells other than the time and the unit

    def __len__(self) -> int:
        return len(self.unit)

    def take(self, rows: Ints | Bools | slice) -> "Rows":
        found = {each.name: getattr(self, each.name) for each in fields(self)}
        taken: dict[str, Any] = {
            name: each[rows] for name, each in found.items() if isinstance(each, np.ndarray)
        }
        return replace(self, **taken)

    def spans(self) -> dict[str, slice]:
        """Each unit's rows."""
        edges = np.searchsorted(self.unit, np.arange(len(self.names) + 1)).tolist()
        pairs = zip(self.names, edges, edges[1:], strict=False)
        return {name: slice(start, stop) for name, start, stop in pairs if start < stop}

    def latest(self, count: int) -> Ints:
        """The numbers of the last `count` rows, in order of time."""
        first = max(0, len(self) - count)
        rows = np.flatnonzero(self.instant >= np.partition(self.instant, first)[first])
        return rows[np.argsort(self.instant[rows], kind="stable")][-count:]

    @property
    def inputs(self) -> Floats:
        """A view."""
        return self.given[
            :, len(self.system.drivers) - len(self.system.inputs) : len(self.system.drivers)
        ]

    @property
    def calls(self) -> Floats:
        return np.column_stack([self.state, self.action, self.given])

    @property
    def is_whole(self) -> Bools:
        """Whether a row shows all of a step, except perhaps where it led."""
        return np.asarray(
            ~np.isnan(self.calls.sum(axis=1) + self.reward) & np.isnan(self.upper).all(axis=1)
        )
