"""The choices that a forecaster is built on: each reading's scale, and the cycle.

A reading x is modelled as y = (asinh((x − pivot)/knee) − centre)/spread. That is linear within a
knee of the pivot and logarithmic beyond it. With the pivot at 0 it suits rates and loads, and with
the pivot at the median it suits prices, which spike both ways. A knee of 0 makes y linear in x.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import compiled
from driftrl.systems.levels import MAX_MAGNITUDE

TAIL = 0.005  # the share of values that lies beyond each end of the usual range
_FEW = 20
_SHARP_KNEE = 0.03  # of a typical value
# A glitch moves a forecast no more than a value that is this many spreads out.
MOST_PULL = 12.0
_MOST_EXPONENT = math.log(MAX_MAGNITUDE) * 3


class Period(NamedTuple):
    """As the user gave it."""

    length: float
    is_seconds: bool = False


class Cycle(NamedTuple):
    """In units of the clock: seconds if decisions have times, and otherwise decisions."""

    pace: float = 1.0  # from one decision to the next
    period: float = 0.0
    slots: int = 0  # the parts of a period that each have a usual value
    units: int = 1  # that it is learned from
    has_years: bool = False  # whether a yearly cycle is learned beside it

    @property
    def steps(self) -> float:
        return self.period / self.pace


def scales_for(values: Floats, latest: Floats, bends: Sequence[Any]) -> Records:
    """From values [rows, readings] and each one's (pivot, knee).

    `low` to `high` spans nearly all of y, in the `latest` rows as well as in all of them.
    """
    shape = dict.fromkeys(("pivot", "knee", "centre", "spread", "low", "high"), float)
    bounds = dict.fromkeys(("floor", "scaled_floor", "floored", "least", "most"), float)
    scales = records(len(bends), **shape, **bounds, is_whole=np.bool_)
    for driver, (pivot, knee) in enumerate(bends):
        seen, lately = (np.sort(x[~np.isnan(x)]) for x in (values[:, driver], latest[:, driver]))
        bent, lately = (np.arcsinh((x - pivot) / knee) if knee else x for x in (seen, lately))
        low, centre, high = (_quantile(bent, each) for each in (TAIL, 0.5, 1 - TAIL))
        if len(lately):
            low, high = min(low, _quantile(lately, TAIL)), max(high, _quantile(lately, 1 - TAIL))
        spread = np.abs(bent.clip(low, high) - centre).sum() / max(1, len(bent))
        # The first few values say little about their spread, but their size gives a hint.
        guess = (1.0 if knee else abs(centre) or 1.0) / 3
        spread = max(spread, guess / (1 + len(bent)) ** 2 if spread else guess)
        reach = min(-1.0, (low - centre) / spread), max(1.0, (high - centre) / spread)
        # A floor is a least value that the reading keeps coming back to, as in an outage.
        # Among small counts the least is a value like any other.
        is_whole = len(seen) > 1 and not (seen % 1).any()
        has_floor = len(seen) > 2 and seen[0] == seen[1] < seen[-1] and not _are_counts(seen)
        floors = (seen[0], (bent[0] - centre) / spread) if has_floor else (-np.inf, -np.inf)
        floored = (seen == floors[0]).sum() / max(1, len(seen))
        limits = seen.min(initial=0), seen.max(initial=0)
        scales[driver] = pivot, knee, centre, spread, *reach, *floors, floored, *limits, is_whole
    return scales


def first_errors(scales: Records) -> Floats:
    """A guess at the size of errors, in spreads. On a bent scale it is at most a third of the
    value, since a fleet's spread is mostly that of its units' sizes."""
    return np.where(scales["knee"] > 0, np.minimum(1.0, 1 / 3 / scales["spread"]), 1.0)


def bends_for(column: Floats) -> list[tuple[float, float]]:
    """The (pivot, knee) of the scales worth a trial: linear, gentle, spiky and logarithmic."""
    seen = column[~np.isnan(column)]
    typical, median, distance, finest = 0.0, 0.0, 0.0, 0.0
    # A bend gains nothing on small counts but noise.
    if seen.any() and not (_are_counts(seen) and seen.max() < 2 * _FEW):
        typical, median = float(np.median(np.abs(seen[seen != 0]))), float(np.median(seen))
        distance, finest = np.abs(seen - median).mean(), float(not (seen % 1).any())
    return [(0, 0), (0, typical), (median, distance), (0, max(_SHARP_KNEE * typical, finest))]


def _are_counts(seen: Floats) -> bool:
    return bool(not (seen % 1).any() and np.abs(seen).sum() < _FEW * len(seen))


def _quantile(ordered: Floats, share: float) -> float:
    places = np.arange(len(ordered))
    return float(np.interp(share * places[-1], places, ordered)) if len(ordered) else 0.0


@compiled
def to_model(scale: Any, value: float) -> float:
    bent = math.asinh((value - scale["pivot"]) / scale["knee"]) if scale["knee"] else value
    return (bent - scale["centre"]) / scale["spread"]


@compiled
def from_model(scale: Any, modelled: float) -> float:
    bent = scale["centre"] + scale["spread"] * modelled
    if not scale["knee"]:
        return bent
    grown = math.exp(min(_MOST_EXPONENT, max(-_MOST_EXPONENT, bent)))
    return scale["pivot"] + 0.5 * scale["knee"] * (grown - 1 / grown)


@compiled
def level_of(scale: Any, modelled: float) -> float:
    """0 at the low end of what is usual, and 1 at the high end."""
    return (modelled - scale["low"]) / (scale["high"] - scale["low"])


@compiled
def limits_of(scale: Any, forecast: float) -> tuple[float, float]:
    """Half as far again as the values have gone, and not below 0 if none was.

    Errors on a bent scale grow without end once it is unbent, and one would swamp every mean.
    """
    value = from_model(scale, forecast)
    low, high = from_model(scale, scale["low"]), from_model(scale, scale["high"])
    bottom, top = min(scale["least"], value), max(scale["most"], value)
    bottom -= (min(scale["most"], high) - bottom) / 2
    top += (top - max(scale["least"], low)) / 2
    bottom = max(scale["floor"], bottom if scale["least"] < 0 else 0.0)
    return (np.ceil(bottom), np.floor(top)) if scale["is_whole"] else (bottom, top)


@compiled
def held(scale: Any, forecast: float, latest: float) -> float:
    """Within the limits that the latest value gives, or a trend would grow without end."""
    if not scale["low"] <= forecast <= scale["high"]:
        bottom, top = limits_of(scale, latest)
        forecast = min(to_model(scale, top), max(to_model(scale, bottom), forecast))
    return max(forecast, scale["scaled_floor"])


@compiled
def to_reading(scale: Any, modelled: float, limits: tuple[float, float]) -> float:
    """It is whole if all that have been seen were."""
    value = max(limits[0], min(limits[1], from_model(scale, modelled)))
    return np.rint(value) if scale["is_whole"] else value


@compiled
def slope_at(scale: Any, value: float) -> float:
    """dy/dx"""
    bend = math.hypot(value - scale["pivot"], scale["knee"]) if scale["knee"] else 1.0
    return 1 / (bend * scale["spread"])
