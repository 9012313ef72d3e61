"""Checks on the rewards and vetoes that a live agent is given."""

from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from driftrl.agents.labels import Labels
from driftrl.core.arrays import Bools
from driftrl.core.errors import InputError


def with_slack(reward_range: tuple[float, float]) -> tuple[float, float]:
    """Wide enough for a float32 copy of either end, or for a sum that should have come to 0."""
    low, high = reward_range
    slack = min(2e-7 * max(abs(low), abs(high)), 1e-3 * (high - low))
    return low - slack, high + slack


def checked_reward(reward: Any, reward_range: tuple[float, float]) -> float:
    is_numpy = isinstance(reward, np.generic | np.ndarray) and reward.size == 1
    number: Any = reward.item() if is_numpy else reward
    if isinstance(number, Decimal):
        number = float(number)
    least, most = with_slack(reward_range)
    if not isinstance(number, Real) or number != number:
        raise InputError(f"reward must be a number, not {reward!r}")
    if number < least or not number <= most:
        raise InputError(f"reward {number} is outside reward_range {reward_range}")
    return min(reward_range[1], max(reward_range[0], float(number)))


def veto_mask(permitted: Any, actions: Labels) -> Bools:
    """From a boolean per action, a set of actions, or a list of their names."""
    if isinstance(permitted, np.ndarray):
        permitted = permitted.tolist()
    # Iterating over {"a": False} would allow the very action that it means to forbid.
    if isinstance(permitted, Iterable) and not isinstance(permitted, str | bytes | Mapping):
        items = list(permitted)
        if isinstance(permitted, Set) or all(isinstance(item, str) for item in items):
            mask = np.zeros(actions.count, np.bool_)
            mask[[actions.number(item) for item in items]] = True
            return mask
        if len(items) == actions.count and all(
            isinstance(item, int | float | np.generic) and item in (0, 1) for item in items
        ):
            return np.array(items, np.bool_)
    raise InputError(
        f"allowed must be {actions.count} booleans, or a set of actions, not {permitted!r}"
    )
