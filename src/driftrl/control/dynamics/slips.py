"""Rows in which a meter slipped, which say nothing of the mechanics."""

import numpy as np

from driftrl.core.arrays import Bools, Floats
from driftrl.guard.account import WILD

_TAIL = 0.1


def are_slips(outside: Floats, said: Floats, seen: Floats) -> Bools:
    """Where a reading is wild, and the reward that `step` gives for it is like none that came."""
    is_beyond = np.abs(said) > WILD * np.abs(seen).max(initial=0)
    if not is_beyond.any():
        return is_beyond
    low, high = np.quantile(outside, [_TAIL, 1 - _TAIL], axis=0)
    reach = 2 * (high - low)
    return is_beyond & ((outside < low - reach) | (outside > high + reach)).any(axis=1)
