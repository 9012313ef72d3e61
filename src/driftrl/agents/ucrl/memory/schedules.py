"""When to restart. Time and phases count from 1, as in the papers."""

import math
from typing import NamedTuple, Protocol

import numpy as np

from driftrl.core.arrays import Ints
from driftrl.core.limits import MAX_ENTRIES, check_limit
from driftrl.jit.compile import kernel, part

NEVER = 2**61


class Schedule(Protocol):
    def next_start(self, phase: int, start: int) -> int:
        """When the phase after this one starts."""


@part
class VariationSchedule(NamedTuple):
    """Phase i lasts ⌈i²/V²⌉ steps, and at least one. V = 0 gives one endless phase."""

    variation: float

    def next_start(self, phase: int, start: int) -> int:
        if self.variation * self.variation * NEVER <= float(phase) ** 2:
            return NEVER
        return start + max(1, math.ceil(float(phase) ** 2 / (self.variation * self.variation)))


@part
class CubicSchedule(NamedTuple):
    """Restart at each distinct ⌈i³/ℓ²⌉, for ℓ stationary segments (Jaksch et al., Theorem 6)."""

    segments: float

    def next_start(self, phase: int, start: int) -> int:
        squared = self.segments**2
        index = float(math.floor((start * squared) ** (1 / 3)))
        while index**3 <= start * squared:
            index += 1
        return max(start + 1, math.ceil(index**3 / squared))


@part
class FixedSchedule(NamedTuple):
    every: int

    def next_start(self, phase: int, start: int) -> int:
        return start + self.every


@part
class ListedSchedule(NamedTuple):
    starts: Ints  # of the phases after the first, increasing

    def next_start(self, phase: int, start: int) -> int:
        return int(self.starts[phase - 1]) if phase <= len(self.starts) else NEVER


def phase_starts(schedule: Schedule, horizon: int) -> Ints:
    """The start of every phase that begins within the horizon."""
    count = _list_starts(schedule, horizon, np.empty(0, np.int64))
    check_limit("the number of phases", count, MAX_ENTRIES // 2)
    starts = np.empty(count, np.int64)
    _list_starts(schedule, horizon, starts)
    return starts


@kernel
def _list_starts(schedule: Schedule, horizon: int, starts: Ints) -> int:
    count, start = 0, 1
    while start <= horizon and count <= MAX_ENTRIES // 2:
        if count < len(starts):
            starts[count] = start
        count += 1
        start = schedule.next_start(count, start)
    return count
