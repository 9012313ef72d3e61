"""The choices that a forecaster is built on: each reading's scale, and the cycle.

A reading x is modelled as y = (asinh(x/knee) − centre)/spread. That is logarithmic far above the
knee and linear below it, and takes zero and negative values. A knee of 0 stands for y linear in x.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import compiled

_TAIL = 0.005
_FEW = 20


class Cycle(NamedTuple):
    """In units of the clock: seconds if decisions have times, and otherwise decisions."""

    pace: float = 1.0  # from one decision to the next
    period: float = 0.0
    slots: int = 0  # the parts of a period that each have a usual value

    @property
    def steps(self) -> float:
        return self.period / self.pace


def scales_for(values: Floats, knees: Floats) -> Records:
    """From values [rows, readings]. `low` to `high` is nearly all of y; `floor` is an x."""
    fields = dict.fromkeys(("knee", "centre", "spread", "low", "high", "floor"), float)
    scales = records(len(knees), **fields)
    for reading, (column, knee) in enumerate(zip(values.T, knees, strict=True)):
        seen = column[~np.isnan(column)]
        bent = np.arcsinh(seen / knee) if knee else seen
        low, centre, high = np.quantile(bent if len(bent) else [0], [_TAIL, 0.5, 1 - _TAIL])
        spread = np.abs(np.clip(bent, low, high) - centre).sum() / max(1, len(bent))
        # The first few values say little about their spread, but their size gives a hint.
        guess = 0.5 if knee else 0.3 * abs(centre) or 1.0
        spread = max(spread, guess / (1 + len(bent)) ** 2 if spread else guess)
        reach = min(-1.0, (low - centre) / spread), max(1.0, (high - centre) / spread)
        scales[reading] = knee, centre, spread, *reach, _floor_of(seen)
    return scales


def is_counts(seen: Floats) -> bool:
    return bool(np.array_equal(seen, np.rint(seen)) and np.abs(seen).sum() < _FEW * len(seen))


def _floor_of(seen: Floats) -> float:
    """The least value, if the reading keeps coming back to exactly that, as in an outage."""
    times = (seen == seen.min(initial=np.inf)).sum()
    return seen.min() if 2 <= times < len(seen) and not is_counts(seen) else -np.inf


@compiled
def to_model(scale: Any, value: float) -> float:
    bent = math.asinh(value / scale["knee"]) if scale["knee"] else value
    return (bent - scale["centre"]) / scale["spread"]


@compiled
def from_model(scale: Any, modelled: float) -> float:
    bent = scale["centre"] + scale["spread"] * modelled
    if not scale["knee"]:
        return bent
    grown = math.exp(min(600.0, max(-600.0, bent)))
    return 0.5 * scale["knee"] * (grown - 1 / grown)


@compiled
def level_of(scale: Any, modelled: float) -> float:
    """0 at the low end of what is usual, and 1 at the high end."""
    return (modelled - scale["low"]) / (scale["high"] - scale["low"])


@compiled
def log_slope(scale: Any, value: float) -> float:
    """ln dy/dx, which makes likelihoods on different scales comparable."""
    bend = math.hypot(value, scale["knee"]) if scale["knee"] else 1.0
    return -math.log(bend * scale["spread"])
