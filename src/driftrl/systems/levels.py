"""The values that one state reading, or the action, can take."""

import math
from bisect import bisect_right
from collections.abc import Collection, Mapping, Set
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from driftrl.core.arrays import Floats
from driftrl.core.errors import InputError, unknown_name
from driftrl.core.limits import MAX_STATES, check_limit

# A position this near to a level is on it, and got there by rounding.
_ROUNDING = 1e-9
_NUMBERS = float, int, Real, Decimal, np.bool_


def finite_number(what: str, value: Any) -> float:
    if isinstance(value, _NUMBERS):
        try:
            number = float(value)
        except OverflowError:
            number = math.inf
        if math.isfinite(number):
            return number
    raise InputError(f"{what} must be a finite number, not {value!r:.60}")


class Levels:
    """Numbers, kept in increasing order, or words. Level i stands at *position* i."""

    def __init__(self, name: str, given: Any, *, keep_order: bool = False) -> None:
        if isinstance(given, str | bytes | Mapping | Set) or not isinstance(given, Collection):
            raise InputError(f"{name} needs a list or range of levels, not {given!r:.60}")
        # The len of a vast range overflows.
        count = given.index(given[-1]) + 1 if isinstance(given, range) and given else len(given)
        check_limit(f"the number of levels of {name}", count, MAX_STATES)
        values = [each.item() if isinstance(each, np.generic) else each for each in given]
        if not values:
            raise InputError(f"{name} has no levels")
        self.name, self.is_words = name, all(isinstance(each, str) for each in values)
        if not self.is_words:
            for each in values:
                finite_number(f"a level of {name}, unless all are words,", each)
            values = [each if isinstance(each, int) else float(each) for each in values]
        self.values: tuple[Any, ...] = tuple(
            values if self.is_words or keep_order else sorted(values)
        )
        self._places = {value: place for place, value in enumerate(self.values)}
        if len(self._places) < len(values):
            repeated = next(v for place, v in enumerate(self.values) if self._places[v] != place)
            raise InputError(f"{name} has the level {repeated!r} twice")

    def __len__(self) -> int:
        return len(self.values)

    def place(self, value: Any) -> int:
        """The number of the level that `value` is."""
        try:
            return self._places[value]
        except (KeyError, TypeError):
            if self.is_words:
                raise unknown_name(self.name, str(value), self.values) from None
        number = finite_number(self.name, value)
        nearest = min(self.values, key=lambda level: abs(level - number))
        if not math.isclose(nearest, number, rel_tol=1e-6, abs_tol=_ROUNDING):
            raise InputError(f"{self.name} {value!r} is not one of {self}")
        return self._places[nearest]

    def position(self, value: Any) -> float:
        """Where a measured value lies. The end levels cover half a spacing beyond them."""
        if type(value) is int and value in self._places:
            return self._places[value]
        if self.is_words:
            return self.place(value)
        number, levels = finite_number(self.name, value), self.values
        if len(levels) == 1:
            return self.place(number)
        below = min(max(bisect_right(levels, number) - 1, 0), len(levels) - 2)
        found = below + (number - levels[below]) / (levels[below + 1] - levels[below])
        if not -0.5 <= found <= len(levels) - 0.5:
            raise InputError(f"{self.name} is {value!r}, outside its levels {self}")
        return min(max(found, 0.0), len(levels) - 1.0)

    def positions(self, values: Any) -> Floats:
        """Where computed values lie: NaN for one that is no level and lies between none."""
        if self.is_words:
            return np.array([self._places.get(each, np.nan) for each in values], np.float64)
        numbers, levels = np.asarray(values), np.array(self.values, np.float64)
        if numbers.dtype.kind in "US" or numbers.ndim != 1:
            raise TypeError("not numbers")
        numbers = numbers.astype(np.float64)
        slack = _ROUNDING * np.abs(levels).max()
        found = np.interp(numbers, levels, np.arange(len(levels)))
        found[~((numbers >= levels[0] - slack) & (numbers <= levels[-1] + slack))] = np.nan
        nearest = np.rint(found)
        return np.where(np.abs(found - nearest) < _ROUNDING, nearest, found)

    def __str__(self) -> str:
        shown = list(map(repr, self.values))
        return ", ".join(shown if len(shown) <= 8 else [*shown[:3], "...", shown[-1]])
