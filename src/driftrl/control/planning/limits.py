"""Where the numbers of a state or an action may lie, for planners that do not list them."""

from typing import NamedTuple

import numpy as np

from driftrl.control.constants import ROUNDING
from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.jit.compile import kernel, part
from driftrl.systems.corners import position_among
from driftrl.systems.space import Space


@part
class Limits(NamedTuple):
    """A number whose values are listed has `counts` sorted `levels`."""

    low: Floats
    high: Floats
    is_whole: Bools
    counts: Ints
    levels: Floats

    @staticmethod
    def of(space: Space) -> "Limits":
        listed = [np.sort(each.points()) if each.levels else np.empty(0) for each in space.axes]
        counts = np.array(list(map(len, listed)), np.int64)
        levels = np.zeros((len(listed), max(1, counts.max(initial=0))))
        for row, each in zip(levels, listed, strict=True):
            row[: len(each)] = each
        return Limits(space.low, space.high, space.is_whole, counts, levels)

    def origin(self) -> Floats:
        return np.clip(0.0, self.low, self.high)

    def within(self, below: Floats, above: Floats) -> "Limits":
        """No further from the origin than that, where values are not listed."""
        low, high = self.origin() - below, self.origin() + above
        low = np.where(self.is_whole, np.floor(low), low)
        high = np.where(self.is_whole, np.ceil(high), high)
        return self._replace(
            low=np.where(self.counts, self.low, np.maximum(self.low, low)),
            high=np.where(self.counts, self.high, np.minimum(self.high, high)),
        )

    def snapped(self, vectors: Floats) -> Floats:
        """The nearest that are possible, for an array [numbers, n]."""
        found = np.array(vectors, np.float64, order="C")
        _snap_all.bound(self, found)(self, found)
        return found

    def snap(self, axis: int, value: float) -> float:
        value = min(max(value, self.low[axis]), self.high[axis])
        if self.counts[axis]:
            place = position_among(self.levels[axis], self.counts[axis], value)
            return self.levels[axis, int(place + 0.5)]
        return np.rint(value) if self.is_whole[axis] else value

    def stepped(self, axis: int, value: float, step: float) -> float:
        """At least as far as the next value that is possible."""
        # Steps that cancel must give 0, and not what rounding leaves.
        found = self.snap(axis, (value + step) * (abs(value + step) > ROUNDING * abs(step)))
        if found != value or not (self.counts[axis] or self.is_whole[axis]):
            return found
        if not self.counts[axis]:
            return self.snap(axis, value + np.sign(step))
        place = position_among(self.levels[axis], self.counts[axis], value) + np.sign(step)
        return self.levels[axis, int(min(max(place, 0), self.counts[axis] - 1))]


@kernel
def _snap_all(limits: Limits, vectors: Floats) -> None:
    for axis in range(len(vectors)):
        for lane in range(vectors.shape[1]):
            vectors[axis, lane] = limits.snap(axis, vectors[axis, lane])
