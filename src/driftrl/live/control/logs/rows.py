"""A log of a System's decisions, as arrays."""

from dataclasses import dataclass, fields, replace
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
    interval: float  # the usual time between a unit's rows, which is 1 with no times
    absent: str | None  # the input that has no column
    notes: tuple[str, ...]
    unit: Ints
    instant: Floats  # true seconds or, with no times, the row's number in its unit
    clock: Floats  # the same by the wall clock
    position: Floats  # [rows, state readings]
    outside: Floats  # [rows, signals and then inputs]
    action: Floats  # its number
    reward: Floats
    next_position: Floats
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
    def is_whole(self) -> Bools:
        """Whether a row shows all of a step, except perhaps where it led."""
        gaps = np.isnan(self.position).any(axis=1) | np.isnan(self.outside).any(axis=1)
        return np.asarray(~(gaps | np.isnan(self.action + self.reward)))


def state_at(system: System, position: list[float]) -> dict[str, Any]:
    """The readings at a position, as `step` and `rule` are to get them."""
    state = {}
    for levels, place in zip(system.levels, position, strict=True):
        if place == place:
            value = levels.values[int(place)]
            if share := place % 1:
                value += share * (levels.values[int(place) + 1] - value)
            state[levels.name] = value
    return state


def outside_at(system: System, values: list[float]) -> dict[str, Any]:
    return {
        name: int(value) if value.is_integer() and abs(value) < 2**53 else value
        for name, value in zip(system.outside, values, strict=True)
        if value == value
    }
