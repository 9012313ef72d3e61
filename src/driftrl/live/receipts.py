"""Recognising the rows that an agent has already learned, without keeping them.

Rows with the hashes h₀, h₁, ... have the digest Σ hᵢBⁱ modulo 2⁶⁴. Running sums then give the
digest of any stretch of a log at once.
"""

import zlib
from typing import Any, TypedDict, cast

import numpy as np
from numpy.typing import NDArray

from driftrl.agents.contract.invariants import require
from driftrl.core.arrays import Floats, Ints

MAX_RECEIPTS = 1000
_BASE = 0x9E3779B97F4A7C15
_INVERSE = pow(_BASE, -1, 2**64)
_SAMPLES, _SAMPLE_ROWS = 8, 128
# Rows that compress to less than this may well recur by chance.
_LEAST_BYTES = 32


class Receipt(TypedDict):
    """What one call of `fit` taught. It is stored in the agent's file, as JSON."""

    rows: int
    digest: int
    samples: tuple[int, ...]  # the digests of a few short stretches
    series: str | None
    clock: str | None  # "step" or "time"
    last: float | None  # the clock at the last row
    interval: float | None  # the seconds in a step
    steps: int  # the agent's count afterwards


def checked_receipt(stored: dict[str, Any]) -> Receipt:
    samples = tuple(stored["samples"])
    require(all(type(each) is int and 0 <= each < 2**64 for each in samples), "a log's receipt")
    for name, kind in Receipt.__annotations__.items():
        require(name == "samples" or isinstance(stored[name], kind), "a log's receipt")
    return cast(Receipt, stored | {"samples": samples})


class Digests:
    """Of rows in the order of learning."""

    def __init__(self, pair: Ints, reward: Floats) -> None:
        # Single precision, so that the same log in another file format hashes alike.
        with np.errstate(over="ignore"):
            bits = (reward + 0.0).astype(np.float32).view(np.uint32)
        hashes = ((pair.astype(np.uint64) + 1) << 32 | bits) * _BASE
        self._hashes = (hashes ^ hashes >> 32) * _BASE
        self._sums = np.zeros(len(pair) + 1, np.uint64)
        np.cumsum(self._hashes * _powers(_BASE, len(pair)), out=self._sums[1:])
        windows = self._sums[_SAMPLE_ROWS:] - self._sums[:-_SAMPLE_ROWS]
        self._windows = windows * _powers(_INVERSE, len(windows))

    def of(self, start: int, stop: int) -> int:
        difference = int(self._sums[stop]) - int(self._sums[start])
        return difference * pow(_INVERSE, start, 2**64) % 2**64

    def samples(self, start: int) -> tuple[int, ...]:
        """Of stretches from `start` on that are varied enough to identify this log."""
        if start >= len(self._windows):
            return ()
        places = np.unique(np.linspace(start, len(self._windows) - 1, _SAMPLES).astype(np.int64))
        return tuple(int(self._windows[place]) for place in places if self._is_telling(place))

    def leading_rows_in(self, receipts: list[Receipt]) -> int:
        """How many rows at the top of the log are whole earlier logs."""
        known = 0
        for receipt in receipts:
            stop = known + receipt["rows"]
            if stop < len(self._sums) and self.of(known, stop) == receipt["digest"]:
                known = stop
        return known

    def first_row_in(self, receipts: list[Receipt], start: int) -> int | None:
        """Where, from `start` on, the log repeats a sample of an earlier one."""
        samples = np.array([each for receipt in receipts for each in receipt["samples"]], np.uint64)
        found = np.flatnonzero(np.isin(self._windows[start:], samples))
        return start + int(found[0]) if len(found) else None

    def _is_telling(self, place: int) -> bool:
        letters = (self._hashes[place : place + _SAMPLE_ROWS] >> 56).astype(np.uint8)
        is_varied = len(zlib.compress(letters.tobytes())) >= _LEAST_BYTES
        return is_varied and np.count_nonzero(self._windows == self._windows[place]) == 1


def _powers(base: int, count: int) -> NDArray[np.uint64]:
    factors = np.full(count, base, np.uint64)
    factors[:1] = 1
    return np.cumprod(factors)
