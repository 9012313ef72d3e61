"""The choices that a forecaster is built on: each reading's scale, and the cycle.

A reading x is modelled as y = (asinh((x − pivot)/knee) − centre)/spread. That is linear within a
knee of the pivot and logarithmic beyond it. With the pivot at 0 it suits rates and loads, and with
the pivot at the median it suits prices, which spike both ways. A knee of 0 makes y linear in x.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import compiled

_TAIL = 0.005
_FEW = 20
_LEAST_TRIAL_ROWS = 24


class Cycle(NamedTuple):
    """In units of the clock: seconds if decisions have times, and otherwise decisions."""

    pace: float = 1.0  # from one decision to the next
    period: float = 0.0
    slots: int = 0  # the parts of a period that each have a usual value

    @property
    def steps(self) -> float:
        return self.period / self.pace


def scales_for(values: Floats, latest: Floats, bends: Floats) -> Records:
    """From values [rows, readings] and each one's (pivot, knee).

    `low` to `high` spans nearly all of y, in the `latest` rows as well as in all of them.
    """
    fields = dict.fromkeys(("pivot", "knee", "centre", "spread", "low", "high", "floor"), float)
    scales = records(len(bends), **fields)
    for reading, (column, (pivot, knee)) in enumerate(zip(values.T, bends, strict=True)):
        seen, lately = (each[~np.isnan(each)] for each in (column, latest[:, reading]))
        bent, lately = (np.arcsinh((x - pivot) / knee) if knee else x for x in (seen, lately))
        low, centre, high = np.quantile(bent if len(bent) else [0], [_TAIL, 0.5, 1 - _TAIL])
        if len(lately):
            low, high = (
                min(low, np.quantile(lately, _TAIL)),
                max(high, np.quantile(lately, 1 - _TAIL)),
            )
        spread = np.abs(np.clip(bent, low, high) - centre).sum() / max(1, len(bent))
        # The first few values say little about their spread, but their size gives a hint.
        guess = 0.5 if knee else 0.3 * abs(centre) or 1.0
        spread = max(spread, guess / (1 + len(bent)) ** 2 if spread else guess)
        reach = min(-1.0, (low - centre) / spread), max(1.0, (high - centre) / spread)
        scales[reading] = pivot, knee, centre, spread, *reach, _floor_of(seen)
    return scales


def bends_for(column: Floats) -> list[tuple[float, float]]:
    """The (pivot, knee) of the scales worth a trial: linear, gentle, spiky and logarithmic."""
    seen, linear = column[~np.isnan(column)], (0.0, 0.0)
    # A density cannot be compared across scales where most of the mass is on a few counts.
    if not seen.any() or is_counts(seen):
        return [linear] * 4
    typical, median = np.median(np.abs(seen[seen != 0])), np.median(seen)
    logarithmic = 0.0, 0.03 * typical
    if len(seen) < _LEAST_TRIAL_ROWS:
        return [logarithmic if (seen > 0).all() else linear] * 4
    return [linear, (0.0, typical), (median, 2 * np.abs(seen - median).mean()), logarithmic]


def is_counts(seen: Floats) -> bool:
    return bool(np.array_equal(seen, np.rint(seen)) and np.abs(seen).sum() < _FEW * len(seen))


def _floor_of(seen: Floats) -> float:
    """The least value, if the reading keeps coming back to exactly that, as in an outage."""
    times = (seen == seen.min(initial=np.inf)).sum()
    return seen.min() if 2 <= times < len(seen) and not is_counts(seen) else -np.inf


@compiled
def to_model(scale: Any, value: float) -> float:
    bent = math.asinh((value - scale["pivot"]) / scale["knee"]) if scale["knee"] else value
    return (bent - scale["centre"]) / scale["spread"]


@compiled
def from_model(scale: Any, modelled: float) -> float:
    bent = scale["centre"] + scale["spread"] * modelled
    if not scale["knee"]:
        return bent
    grown = math.exp(min(600.0, max(-600.0, bent)))
    return scale["pivot"] + 0.5 * scale["knee"] * (grown - 1 / grown)


@compiled
def level_of(scale: Any, modelled: float) -> float:
    """0 at the low end of what is usual, and 1 at the high end."""
    return (modelled - scale["low"]) / (scale["high"] - scale["low"])


@compiled
def log_slope(scale: Any, value: float) -> float:
    """ln dy/dx, which makes likelihoods on different scales comparable."""
    bend = math.hypot(value - scale["pivot"], scale["knee"]) if scale["knee"] else 1.0
    return -math.log(bend * scale["spread"])
