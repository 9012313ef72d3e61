"""What breaking a constraint is to cost, so that its long-run mean comes out at 0.

A price is a Lagrange multiplier. A constraint's value is a *breach* above 0, and *slack* below it.
If breaches fall in proportion as the price rises, as a newsvendor's shortages do, the right price
is all that breaches have cost, over all the slack. Whether they do or not, that rests only where
the two balance. The price is then raised while there is a debt to pay off.
"""

import numpy as np

from driftrl.control.constants import MEMORY, PRIOR_ROWS
from driftrl.core.arrays import Floats

# A debt is weighed against the slack so far and that of MEMORY more steps, with this gain.
_GAIN = 0.5
# It aims for a surplus of so many typical values, so that a short run too meets the constraint.
_RESERVE = 5.0
_MEMORY, _DEAREST = 2000, 1e4
# From WEIGHT to PAID, a step counts in proportion to its number, so a bad start is soon forgotten.
STEPS, TOTAL, SIZE, WEIGHT, SLACK, POWER, REWARD_SIZE, PAID, DEBT = range(9)


def new_sums(count: int) -> Floats:
    return np.zeros((DEBT + 1, count))


def add_step(sums: Floats, pooled: Floats, excesses: Floats, reward: float) -> None:
    """To a unit's sums, and to those of all units."""
    ones, breach = np.ones_like(excesses), np.maximum(excesses, 0)
    paid, slack = prices_of(sums, pooled) * breach, breach - excesses
    row = ones, excesses, breach + slack, ones, slack, excesses**2, abs(reward) * ones, paid
    for each in sums, pooled:
        each[WEIGHT:DEBT] *= 1 - 1 / np.minimum(each[STEPS] + 1, _MEMORY)
        each[:DEBT] += row
    # A constraint that has long been slack must not be free to be broken for as long.
    sums[DEBT] = np.maximum(sums[DEBT] + excesses, -sums[SLACK] / 2)


def prices_of(sums: Floats, pooled: Floats) -> Floats:
    """A unit's, which borrows any size that it lacks from all units' sums."""
    means = sums / np.maximum(1, sums[WEIGHT])
    means = np.where(means > 0, means, pooled / np.maximum(1, pooled[WEIGHT]))
    power, reward = np.where(means > 0, means, 1.0)[[POWER, REWARD_SIZE]]
    typical = np.sqrt(power)
    slack = means[SLACK] + typical / (1 + sums[WEIGHT])
    # The first guess is a reward's mean size over the mean slack.
    price = (sums[PAID] + PRIOR_ROWS * reward) / (sums[SLACK] + PRIOR_ROWS * slack)
    debt = _GAIN * (sums[DEBT] + _RESERVE * typical) / (sums[SLACK] + MEMORY * slack)
    return np.asarray(np.minimum(price * np.exp(np.tanh(debt)), _DEAREST * reward / typical))
