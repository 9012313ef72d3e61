"""Continuous readings as a state.

Cuts c₁ < ... < cₖ make k + 1 bins: below c₁, each [cᵢ, cᵢ₊₁), and from cₖ up. Several readings
combine like the digits of a number, the last one changing fastest.
"""

import math
from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_STATES, check_limit, whole_number
from driftrl.mdp.checks import numbers


class Bins:
    """``Bins(cuts, ...)`` takes a list of cuts per reading, and ``a * b`` joins readings.

    >>> to_state = Bins.even(0, 100, 4) * Bins([0.5])
    >>> to_state.n_states, to_state(60, 0.7)
    (8, 5)
    """

    def __init__(self, *cuts: ArrayLike) -> None:
        arrays = [numbers("cuts", each) for each in cuts]
        if not arrays or not all(
            each.ndim == 1 and np.isfinite(each).all() and (np.diff(each) > 0).all()
            for each in arrays
        ):
            raise InputError("Bins needs, for each reading, a list of finite cuts that increase")
        self.cuts: tuple[tuple[float, ...], ...] = tuple(tuple(each.tolist()) for each in arrays)
        self.n_states = math.prod(len(each) + 1 for each in self.cuts)
        check_limit("the number of states", self.n_states, MAX_STATES)

    @classmethod
    def even(cls, low: float, high: float, count: int) -> "Bins":
        """`count` bins of equal width. Readings beyond either end go to the end bins."""
        ends = numbers("low and high", [low, high])
        if not (np.isfinite(ends).all() and ends[0] < ends[1]):
            raise InputError(f"bins need finite low < high, not {low} and {high}")
        shares = np.arange(1, whole_number("count", count, 1, MAX_STATES))
        return cls(ends[0] + (ends[1] - ends[0]) * shares / count)

    @classmethod
    def quantiles(cls, samples: ArrayLike, count: int) -> "Bins":
        """Bins with equal shares of `samples`: fewer than `count` where many samples tie."""
        values = np.sort(numbers("samples", samples))
        if values.ndim != 1 or not len(values) or not np.isfinite(values).all():
            raise InputError("samples must be a list of finite numbers, with no NaN")
        count = whole_number("count", count, 1, MAX_STATES)
        cuts = values[np.arange(1, count) * len(values) // count]
        # A cut at the least value would leave an empty bin, so it moves just above the tie.
        above = values[values > values[0]]
        return cls(np.unique(np.maximum(cuts, above[0])) if len(above) else [])

    def __mul__(self, other: "Bins") -> "Bins":
        return Bins(*self.cuts, *other.cuts) if isinstance(other, Bins) else NotImplemented

    def __call__(self, *readings: Any) -> Any:
        """The state for one value per reading, or an array of states for a column per reading."""
        if len(readings) != len(self.cuts):
            raise InputError(f"expected {len(self.cuts)} reading(s), not {len(readings)}")
        state: Any = 0
        for position, (cuts, reading) in enumerate(zip(self.cuts, readings, strict=True), 1):
            if isinstance(reading, float | int) and reading == reading:
                found: Any = bisect_right(cuts, reading)
            else:
                values = numbers(f"reading {position}", reading)
                if np.isnan(values).any():
                    raise InputError(f"reading {position} is NaN or missing, so it has no bin")
                found = np.searchsorted(cuts, values, "right")
                found = found if values.ndim else int(found)
            state = state * (len(cuts) + 1) + found
        return state

    def __eq__(self, other: object) -> bool:
        return self.cuts == other.cuts if isinstance(other, Bins) else NotImplemented

    def __hash__(self) -> int:
        return hash(self.cuts)

    def __repr__(self) -> str:
        return f"Bins({', '.join(str(list(each)) for each in self.cuts)})"
