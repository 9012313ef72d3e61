"""A bank of Kalman filters, each a guess at how fast and how far the world moves.

Each tracks a pair's mean reward, or its chance of one successor, as a *level* that wanders around a
fixed but unknown *anchor*: an Ornstein-Uhlenbeck process with time constant τ and variance V.
Variances are in units of the observation noise, so a variance of 1/n means n samples' worth of
knowledge, and no filter depends on the rewards' scale. A *contextual* filter tracks only what the
context leaves unexplained, and ignores switches, since its bet is that the past comes back.
"""

import numpy as np

from driftrl.core.arrays import Floats
from driftrl.jit.compile import compiled

_BANK = np.array(
    [  # τ in steps, V, contextual (these come last)
        (1e10, 0.5, 0),
        (4e5, 0.5, 0),
        (1e5, 0.5, 0),
        (25_000, 0.5, 0),
        (6000, 0.5, 0),
        (1500, 0.5, 0),
        (400, 0.5, 0),
        (100, 0.5, 0),
        (300, 0.08, 0),
        (200, 8, 0),
        (3000, 5, 0),
        (1000, 100, 0),
        (1e10, 0.001, 1),
        (30_000, 0.1, 1),
        (2000, 0.2, 1),
        (100, 0.1, 1),
    ]
)
N_FILTERS = len(_BANK)
RATE = 1 / _BANK[:, 0]
VARIANCE = _BANK[:, 1].copy()
CONTEXTUAL = _BANK[:, 2].copy()
PLAIN = 1 - CONTEXTUAL
FIRST_CONTEXTUAL = int(PLAIN.sum())

# The rows of a covariance: of the level, between level and anchor, and of the anchor.
LEVEL, CROSS, ANCHOR = range(3)
# After the first observation, which a plain filter takes as its level and its anchor.
FIRST_COVARIANCE = np.array([PLAIN + CONTEXTUAL * VARIANCE, PLAIN, PLAIN * (1 + VARIANCE)])


@compiled
def reversion(index: int, elapsed: float) -> float:
    """The share of the way from level to anchor: 1 − exp(−elapsed/τ), in a form that vectorises."""
    time_constants = elapsed * RATE[index]
    growth = time_constants * (1 + time_constants / 2)
    return growth / (1 + growth)


@compiled
def level_variance(covariance: Floats, index: int, reverted: float) -> float:
    kept = 1 - reverted
    return (
        kept * (kept * covariance[LEVEL, index] + 2 * reverted * covariance[CROSS, index])
        + reverted * reverted * covariance[ANCHOR, index]
        + reverted * (1 + kept) * VARIANCE[index]
    )


@compiled
def advance_covariance(covariance: Floats, elapsed: float, jump: float, reverted: Floats) -> None:
    """Let time pass, then take one observation. LEVEL and CROSS end up equal to the gains."""
    for index in range(N_FILTERS):
        share, jumped = reversion(index, elapsed), jump * PLAIN[index]
        level = level_variance(covariance, index, share) + jumped
        cross = (1 - share) * covariance[CROSS, index] + share * covariance[ANCHOR, index] + jumped
        precision = 1 / (1 + level)
        covariance[LEVEL, index], covariance[CROSS, index] = level * precision, cross * precision
        covariance[ANCHOR, index] += jumped - cross * cross * precision
        reverted[index] = share


@compiled
def advance_means(
    level: Floats,
    anchor: Floats,
    covariance: Floats,
    reverted: Floats,
    observed: float,
    from_context: float,
    squared_error: Floats,
) -> None:
    for index in range(N_FILTERS):
        predicted = level[index] + reverted[index] * (anchor[index] - level[index])
        error = observed - predicted - from_context * CONTEXTUAL[index]
        level[index] = predicted + covariance[LEVEL, index] * error
        anchor[index] += covariance[CROSS, index] * error
        squared_error[index] += error * error
