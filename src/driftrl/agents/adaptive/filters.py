"""A bank of Kalman filters, each a guess at how fast and how far the world moves.

Each tracks a *series*, which is a pair's mean reward or its chance of one successor, as a *level*
that wanders around a fixed but unknown *anchor*: an Ornstein-Uhlenbeck process with time constant
τ and variance V. In units of the noise, a filter's covariance depends only on when the pair was
tried, so all of a pair's series share it.

The filters differ in what they keep through a switch. A plain one is discounted by any. The keeper
is discounted only by a switch in the moves, so that changing rewards do not erase a rare disaster.
A contextual one tracks what the context leaves unexplained, and bets that the past comes back.
"""

from typing import Any

import numpy as np

from driftrl.agents.adaptive.tuning import N_FILTERS, TINY, Tuning
from driftrl.core.arrays import Records, records
from driftrl.jit.compile import compiled

Bounds = tuple[float, float]
PER_FILTER = (np.float32, N_FILTERS)
KEEPER, STILL, MIDDLING, FIRST_CONTEXTUAL = 0, 1, 4, 12
# The rows of a covariance: of the level, between level and anchor, and of the anchor.
LEVEL, CROSS, ANCHOR = range(3)
ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)


def new_bank(tuning: Tuning) -> Records:
    """The filters' constants, and scratch rows for one step."""
    usual, ratio, still = tuning.wander, tuning.wander_ratio, np.inf
    rungs, variances = zip(
        *[(rung, usual) for rung in (still, still, 5, 4, 3, 2, 1, 0)],
        (1, usual / ratio),
        *[(rung, usual * ratio) for rung in (0, 2)],
        (1.5, usual * ratio**2),
        (still, 0),
        *[(rung, usual / ratio) for rung in (4, 2, 0)],
        strict=True,
    )
    names = "rate", "variance", "plain", "reverted", "predicted"
    bank = records(1, **dict.fromkeys(names, PER_FILTER))
    # Even a still filter must move a little, or single precision would freeze it.
    bank["rate"] = np.maximum(TINY, tuning.ladder ** -np.array(rungs) / tuning.quickest)
    bank["variance"], bank["plain"] = variances, np.arange(N_FILTERS) < FIRST_CONTEXTUAL
    return bank


@compiled
def reversion(time_constants: Any) -> Any:
    """The share of the way from level to anchor: 1 − exp(−t/τ), in a form that vectorises."""
    growth = time_constants * (ONE + time_constants * HALF)
    return growth / (ONE + growth)


@compiled
def level_variance(covariance: Any, index: int, reverted: Any, variance: Any) -> Any:
    kept, crossed = ONE - reverted, reverted * covariance[CROSS, index]
    settled = kept * (kept * covariance[LEVEL, index] + crossed + crossed)
    return settled + reverted * (reverted * covariance[ANCHOR, index] + (ONE + kept) * variance)


@compiled
def start_covariance(covariance: Any, bank: Any) -> None:
    """After the first observation, which a plain filter takes as its level and its anchor."""
    for index in range(N_FILTERS):
        plain, variance = bank["plain"][index], bank["variance"][index]
        covariance[LEVEL, index] = plain + (ONE - plain) * variance
        covariance[CROSS, index], covariance[ANCHOR, index] = plain, plain * (ONE + variance)


@compiled
def discount(covariance: Any, first: int, jump: float) -> None:
    """Let the level and the anchor jump together, in the plain filters from `first` on."""
    for row in range(3):
        for index in range(first, FIRST_CONTEXTUAL):
            covariance[row, index] += np.float32(jump)


@compiled
def advance_covariance(covariance: Any, bank: Any, elapsed: float) -> None:
    """Let time pass, then take one observation. LEVEL and CROSS end up equal to the gains."""
    steps = np.float32(elapsed)
    for index in range(N_FILTERS):
        share = reversion(steps * bank["rate"][index])
        level = level_variance(covariance, index, share, bank["variance"][index])
        cross = (ONE - share) * covariance[CROSS, index] + share * covariance[ANCHOR, index]
        precision = ONE / (ONE + level)
        covariance[LEVEL, index], covariance[CROSS, index] = level * precision, cross * precision
        covariance[ANCHOR, index] -= cross * cross * precision
        bank["reverted"][index] = share


@compiled
def advance_means(
    series: Any, covariance: Any, bank: Any, observed: float, context: float, bounds: Bounds
) -> None:
    """Correct one series, and leave in the bank what each filter had predicted, within bounds."""
    low, high = np.float32(bounds[0]), np.float32(bounds[1])
    level, anchor = series["level"], series["anchor"]
    seen, explained = np.float32(observed), np.float32(context)
    for index in range(N_FILTERS):
        own = level[index] + bank["reverted"][index] * (anchor[index] - level[index])
        predicted = own + explained * (ONE - bank["plain"][index])
        level[index] = own + covariance[LEVEL, index] * (seen - predicted)
        anchor[index] += covariance[CROSS, index] * (seen - predicted)
        bank["predicted"][index] = max(low, min(high, predicted))
