"""What a driver's forecast is regressed on.

A *band* is the difference between two running means. The forecast is the driver's long-run mean,
plus its usual cycle, plus a regression on

- the bands of what is left of it without the cycle, whose weights are the shares that last;
- in a fleet, the bands of its levels times the factors that units share;
- in a fleet, how far it is from the typical unit, which fades as its values come. So a new unit's
  first values are believed only as far as units have proved to differ;
- the bands of each profile, as they were at the last value and as they are at the step itself;
- the bands of the other drivers;
- for an input, how far what is seen before acting departs from its own usual value.
"""

from typing import Any

import numpy as np

from driftrl.control.constants import PRIOR_ROWS
from driftrl.control.forecasting.form import MOST_PULL, to_model
from driftrl.control.forecasting.pooling import origin_of
from driftrl.control.forecasting.tracks import (
    AMOUNT,
    AVERAGE,
    FACTOR,
    N_PROFILES,
    N_SPANS,
    PASSING,
    PRESENT,
    SCALED,
    WEEKLY,
)
from driftrl.core.arrays import Bools, Floats, Records
from driftrl.jit.compile import compiled, compiled_apart

N_BANDS = N_SPANS - 1
# A step ahead, the sum of the bands follows them, at this many times its size. Bands tend to last
# alike, and so one weight soon tells noise from a random walk.
JOINT = 2.0
# Profiles and other drivers make do with wider bands, between these spans.
_EDGES = np.append(0, np.arange(1, N_SPANS, 2))
_N_WIDE = len(_EDGES) - 1


def lasting_features(n_drivers: int, n_seen: int, is_pooled: bool, has_cycle: bool) -> Bools:
    """For each feature, whether its weight at one lead is a fair guess at the next.

    That is so for those of the step itself, and not for those of the last value.
    """
    pooled = [False] * N_BANDS + [True] * 3
    profile = [True] * (1 + _N_WIDE) + [False] * _N_WIDE
    others = [False] * _N_WIDE * max(0, n_drivers - 1) + [True] * n_seen
    return np.array(
        [False] * N_SPANS + pooled * is_pooled + profile * N_PROFILES * has_cycle + others
    )


@compiled_apart
def fill_features(
    model: Any,
    means: Floats,
    origin: int,
    seen: float,
    driver: int,
    step: Records,
    features: Floats,
) -> float:
    """As seen from `means[origin]`, after `seen` values. Return what the regression adds to."""
    about, entry, own, count = model.about[0], step[driver], means[origin, driver], N_BANDS
    belief, series = entry["belief"], entry["series"]
    base = _without_cycle(own, belief, -1) + belief * (series[AVERAGE] + series[WEEKLY] / 2)
    for band in range(N_BANDS):
        features[band] = _without_cycle(own, belief, band) - _without_cycle(own, belief, band + 1)
    whole = _without_cycle(own, belief, 0) - _without_cycle(own, belief, -1)
    features[count] = JOINT * whole if origin == PRESENT else 0.0
    count += 1
    if about["is_pooled"]:
        _fill_pooled(model.scales[driver], own, entry, base, features[count:])
        count += N_BANDS + 3
        youth = PRIOR_ROWS / (PRIOR_ROWS + max(0.0, seen)) * (about["units"] > 1)
        features[count - 1] = youth * own[SCALED, -1]
    for profile in range(N_PROFILES * (about["slots"] > 0)):
        features[count], passing = (
            belief * entry["coming"][profile],
            means[PASSING, driver, profile],
        )
        for band in range(_N_WIDE):
            quick, slow = _EDGES[band], _EDGES[band + 1]
            features[count + 1 + band] = belief * (passing[quick] - passing[slow])
            features[count + 1 + _N_WIDE + band] = belief * (
                own[profile, quick] - own[profile, slow]
            )
        count += 1 + 2 * _N_WIDE
    for other in range(len(step)):
        # All readings follow the time of day, which says nothing of how they go together.
        for band in range(_N_WIDE * (other != driver)):
            features[count] = _without_cycle(means[origin, other], belief, _EDGES[band])
            features[count] -= _without_cycle(means[origin, other], belief, _EDGES[band + 1])
            count += 1
    for signal in range(about["seen"]):
        departure = step[signal]["series"][SCALED] - step[signal]["base"]
        features[count + signal] = departure if driver >= about["seen"] else 0.0
    return base


@compiled
def _without_cycle(means: Floats, belief: float, span: int) -> float:
    """A weekly pattern is taken to be half real, and the regression settles the rest."""
    return means[SCALED, span] - belief * (means[AVERAGE, span] + means[WEEKLY, span] / 2)


@compiled
def _fill_pooled(scale: Any, means: Floats, entry: Any, base: float, features: Floats) -> None:
    """A level is the ratio of two running means: of the amounts, and of their factors."""
    origin, factor = origin_of(scale), entry["series"][FACTOR]
    features[: N_SPANS + 1] = 0.0
    if means[FACTOR, 0]:
        for span in range(N_SPANS):
            mean = origin + factor * means[AMOUNT, span] / means[FACTOR, span]
            features[span] = _departure(scale, mean, base)
        # The last is without the year's factor, so that the regression can weigh that too.
        mean = origin + factor / entry["year"] * means[AMOUNT, -1] / means[FACTOR, -1]
        features[N_SPANS] = _departure(scale, mean, base) - features[N_BANDS]
        for band in range(N_BANDS):
            features[band] -= features[band + 1]


@compiled
def _departure(scale: Any, mean: float, base: float) -> float:
    """It is bounded, since an amount that came where the factor was near 0 implies any level."""
    return min(MOST_PULL, to_model(scale, mean) - base)
