"""Named readings with their limits, and the same as a vector of numbers.

A word stands in the vector as its place among the levels, and a tuple as one number for each item.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from driftrl.core.arrays import Bools, Floats
from driftrl.core.errors import InputError, unknown_name
from driftrl.core.limits import whole_number
from driftrl.systems.levels import Levels, bounded_number, finite_number

MAX_SIZE = 64
SAME = 1e-6  # figures that differ by no more than this share are one
# A computed value this far beyond a limit, as a share of the limits' size, got there by rounding.
_ROUNDING = 1e-9
EXACT = 2**53  # floats hold every whole number below it
_PLAIN, _FLOATS = (int, float), (float, np.floating)


@dataclass(frozen=True)
class Range:
    """Any number from `low` to `high`. None leaves that end open, and the scale is then found.

    With `whole`, only whole numbers are chosen. With `size`, the reading is a tuple of that many.

    >>> Range(0, 10), Range(0, None, whole=True, size=3)  # a charge, and a delivery pipeline
    (Range(low=0, high=10, whole=False, size=None), Range(low=0, high=None, whole=True, size=3))
    """

    low: float | None
    high: float | None
    whole: bool = False
    size: int | None = None

    def __post_init__(self) -> None:
        low, high = self.limits
        if not (math.ceil(max(low, -1e300)) <= high if self.whole else low <= high):
            raise InputError(f"{self} holds no value")
        if self.size is not None:
            whole_number("the size of a Range", self.size, 1, MAX_SIZE)

    @property
    def limits(self) -> tuple[float, float]:
        ends = (self.low, -math.inf, "low"), (self.high, math.inf, "high")
        low, high = (
            open_end if end in (None, open_end) else finite_number(f"a Range's {which}", end)
            for end, open_end, which in ends
        )
        return low, high


class Axis(NamedTuple):
    """One number of the vector."""

    name: str  # with its place, if it is an item of a tuple
    low: float
    high: float
    is_whole: bool
    levels: Levels | None  # if they were listed

    @property
    def is_words(self) -> bool:
        return bool(self.levels and self.levels.is_words)

    @property
    def count(self) -> float:  # type: ignore[override]
        """How many values it takes, which may be infinite."""
        if self.levels:
            return len(self.levels)
        return self.high - self.low + 1 if self.is_whole or self.low == self.high else math.inf

    def points(self) -> Floats:
        """Those values, if they are few."""
        if self.levels and not self.is_words:
            return np.array(self.levels.values, np.float64)
        return np.arange(self.low, self.high + 1, dtype=np.float64)

    def margins(self) -> tuple[float, float]:
        """How far a measured value may lie below and above: half a level, or a fiftieth of a
        range."""
        if self.levels and len(points := np.sort(self.points())) > 1:
            return (points[1] - points[0]) / 2, (points[-1] - points[-2]) / 2
        margin = (self.high - self.low) / 50
        return (margin, margin) if margin < math.inf else (0.5, 0.5)

    def plain(self, number: float) -> Any:
        """As users' functions get it."""
        if self.levels and self.levels.is_words:
            return self.levels.values[int(number)]
        return plain_number(number) if self.is_whole else number

    def number(self, value: Any) -> float:
        if self.levels and self.levels.is_words:
            return float(self.levels.place(value))
        return bounded_number(self.name, value)

    def __str__(self) -> str:
        return f"levels {self.levels}" if self.levels else f"range {self.low:g} to {self.high:g}"


class Space:
    """`declared` holds each reading's Range, or its levels."""

    def __init__(self, readings: Mapping[str, Any], *, keep_order: bool = False) -> None:
        self.axes: list[Axis] = []
        self.places: dict[str, int | slice] = {}
        self.declared: dict[str, Any] = {}
        for name, given in readings.items():
            first = len(self.axes)
            if isinstance(given, Range):
                low, high = given.limits
                ends = (np.ceil(low), np.floor(high)) if given.whole else (low, high)
                names = [f"{name}[{item}]" for item in range(given.size or 0)] or [name]
                self.axes += [Axis(x, *map(float, ends), given.whole, None) for x in names]  # type: ignore[call-arg, arg-type]
                self.places[name] = slice(first, len(self.axes)) if given.size else first
                self.declared[name] = given
            else:
                levels = Levels(name, given, keep_order=keep_order)
                numbers = range(len(levels)) if levels.is_words else levels.values
                is_whole = all(isinstance(each, int) for each in numbers)
                self.axes.append(Axis(name, min(numbers), max(numbers), is_whole, levels))
                self.places[name], self.declared[name] = first, levels.values
        self.names, self.width = tuple(self.places), len(self.axes)
        self._tuples = [name for name, place in self.places.items() if isinstance(place, slice)]
        self.low = np.array([each.low for each in self.axes], np.float64)
        self.high = np.array([each.high for each in self.axes], np.float64)
        self.is_whole = np.array([each.is_whole for each in self.axes], np.bool_)
        self.is_words = np.array([each.is_words for each in self.axes], np.bool_)
        self.count = math.prod(each.count for each in self.axes)
        firsts = [
            (x, y, self.axes[y if isinstance(y, int) else y.start]) for x, y in self.places.items()
        ]
        self._kinds = [(x, isinstance(y, int) and not z.is_words, z.is_whole) for x, y, z in firsts]
        self._limits = [(each.low, each.high) for each in self.axes]
        ends = np.abs(np.nan_to_num([self.low, self.high], posinf=0, neginf=0))
        self._slack = _ROUNDING * np.maximum(ends.max(axis=0), 1)

    def encode(self, readings: Mapping[str, Any]) -> list[float]:
        """NaN stands for a reading that is left out."""
        vector: list[float] = []
        for name, place in self.places.items():
            value = readings.get(name)
            if isinstance(place, int):
                vector.append(math.nan if is_missing(value) else self.axes[place].number(value))
                continue
            axes = self.axes[place]
            if value is None:
                vector += [math.nan] * len(axes)
            elif isinstance(value, Sequence | np.ndarray) and np.shape(value) == (len(axes),):
                vector += map(Axis.number, axes, value)
            else:
                raise InputError(
                    f"{name} must be a tuple of {len(axes)} numbers, not {value!r:.60}"
                )
        return vector

    def read(self, readings: Mapping[str, Any]) -> tuple[dict[str, Any], list[float]]:
        """`decode` of `encode`, and that vector, quickly where all are plain numbers."""
        values, vector = {}, []
        for name, is_number, is_whole in self._kinds:
            value: Any = readings.get(name)
            if not (is_number and type(value) in _PLAIN and abs(value) < EXACT):
                return self.decode(vector := self.encode(readings)), vector
            vector.append(number := float(value))
            values[name] = int(value) if is_whole and number.is_integer() else number
        return values, vector

    def decode(self, vector: Sequence[float]) -> dict[str, Any]:
        readings = {}
        for name, place in self.places.items():
            if type(place) is int:
                if vector[place] == vector[place]:
                    readings[name] = self.axes[place].plain(vector[place])
            elif not math.isnan(sum(items := vector[place])):  # type: ignore[arg-type]
                readings[name] = tuple(map(Axis.plain, self.axes[place], items))  # type: ignore
        return readings

    def with_tuples(self, readings: dict[str, Any]) -> dict[str, Any]:
        """A step function may give a list or an array for a tuple."""
        for name in self._tuples:
            if isinstance(readings[name], list | np.ndarray):
                readings = readings | {name: tuple(readings[name])}
        return readings

    def columns(self, vectors: Floats) -> dict[str, list[Any]]:
        """`decode` for each column of an array [width, count]."""
        lists = [_plain_list(axis, row) for axis, row in zip(self.axes, vectors, strict=True)]
        return {
            name: lists[place] if isinstance(place, int) else list(zip(*lists[place], strict=True))
            for name, place in self.places.items()
        }

    def holds(self, vectors: Floats) -> Bools:
        """Whether each lies within the limits. The numbers run along the last axis but one."""
        low, high = (self.low - self._slack)[:, None], (self.high + self._slack)[:, None]
        return np.asarray(((vectors >= low) & (vectors <= high)).all(axis=-2))

    def brought_inside(self, vector: list[float]) -> tuple[list[float], bool]:
        """The nearest within the limits, and whether a measured one was near enough to them."""
        for place, (low, high) in enumerate(self._limits):
            if not low <= vector[place] <= high:
                is_near = all(
                    x.low - x.margins()[0] <= y <= x.high + x.margins()[1]
                    for x, y in zip(self.axes, vector, strict=True)
                )
                return np.clip(vector, self.low, self.high).tolist(), is_near
        return vector, True

    def gaps(self, said: Mapping[str, Any], seen: Mapping[str, Any]) -> dict[str, float]:
        """By reading, how far `seen` is from `said`, in levels where they are listed."""
        found = {}
        for name, place in self.places.items():
            one, other = said[name], seen.get(name)
            if other is None or (type(one) is type(other) and one == other):
                continue
            axis = self.axes[place if isinstance(place, int) else place.start]
            gap = float(
                one != other
                if axis.is_words
                else np.abs(np.subtract(one, other, dtype=float)).sum()
            )
            if gap > SAME * (
                1 if axis.is_words else max(1.0, float(np.abs(np.array(other, float)).max()))
            ):
                found[name] = (
                    gap
                    if axis.is_words or not axis.levels
                    else gap * (axis.count - 1) / (axis.high - axis.low or 1)
                )
        return found

    def checked(self, readings: Mapping[str, Any], what: str, prefix: str = "") -> list[float]:
        """The vector of readings that must all be there, and within their limits."""
        for name in readings.keys() - self.places.keys():
            raise unknown_name(f"part of {what}", str(name), self.names)
        for name in self.places.keys() - readings.keys():
            raise InputError(f"{what} lacks {name!r}")
        try:
            vector = self.encode(readings)
        except InputError as error:
            raise InputError(f"{prefix}{error}") from None
        for axis, value, slack in zip(self.axes, vector, self._slack.tolist(), strict=True):
            if not axis.low - slack <= value <= axis.high + slack:
                raise InputError(f"{prefix}{axis.name} is {value:g}, outside its {axis}")
        return vector


def plain_number(number: float) -> int | float:
    """A whole one reaches users' functions as an int, so that they may index by it."""
    return int(number) if number.is_integer() and abs(number) < EXACT else number


def plain_numbers(row: Floats) -> list[Any]:
    is_whole = (row == np.rint(row)) & (np.abs(row) < EXACT)
    if is_whole.all() or not is_whole.any():
        return list((row.astype(np.int64) if is_whole.all() else row).tolist())
    return list(map(plain_number, row.tolist()))


def _plain_list(axis: Axis, row: Floats) -> list[Any]:
    if axis.levels and axis.is_words:
        return list(np.array(axis.levels.values, object)[row.astype(np.int64)])
    return plain_numbers(row) if axis.is_whole else list(row.tolist())


def is_missing(value: Any) -> bool:
    """NaN is how tables and sensors say that."""
    return value is None or (isinstance(value, _FLOATS) and value != value)
