"""Checks on the rewards, vetoes and policies that an agent is given."""

from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np

from driftrl.core.arrays import Bools, Ints
from driftrl.core.errors import InputError
from driftrl.systems.labels import Labels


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
    if abs(number) == np.inf and most == np.inf:
        raise InputError(f"reward must be finite, not {number}")
    if number < least or not number <= most:
        raise InputError(f"reward {number} is outside reward_range {reward_range}")
    return min(reward_range[1], max(reward_range[0], float(number)))


def veto_mask(permitted: Any, actions: Labels) -> Bools:
    """From a boolean per action, a set of actions, or a list of their names."""
    is_array = type(permitted) is np.ndarray
    if is_array and permitted.dtype == np.bool_ and permitted.shape == (actions.count,):
        return np.array(permitted)
    if could_be_numbers(permitted, actions.count):
        raise InputError(
            f"allowed={permitted!r} is ambiguous: it may be a mask or a list of actions. "
            "Pass booleans for a mask, or a set, such as {0, 1}, for the actions"
        )
    if is_pandas(permitted) and not all(isinstance(item, str) for item in permitted):
        permitted = permitted.to_numpy()[actions.places_in("allowed", permitted.index)]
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


def could_be_numbers(mask: Any, n_actions: int) -> bool:
    """With two actions, 0 and 1 make both a mask and a list of the actions."""
    if n_actions != 2 or not (isinstance(mask, Sequence | np.ndarray) or is_pandas(mask)):
        return False
    if is_pandas(mask) and any(isinstance(label, str) for label in mask.index):
        return False
    values = np.asarray(mask, None if hasattr(mask, "dtype") else object)
    # Single bytes are how Gymnasium gives a mask.
    return (
        values.shape == (2,)
        and values.itemsize > 1
        and all(isinstance(each, Integral) and not isinstance(each, bool) for each in values)
        and sorted(values) == [0, 1]
    )


def checked_policy(policy: Any, states: Labels, actions: Labels, allowed: Bools) -> Ints:
    """From a list of actions, or a dict or Series of them by state."""
    if isinstance(policy, Mapping) or is_pandas(policy):
        by_label = list(policy.items())
        keys = (states.label(states.number(state)) for state, _ in by_label)
        places = states.places_in("policy", keys)
        policy = [by_label[place][1] for place in places]
    if isinstance(policy, str) or not isinstance(policy, Collection) or len(policy) != states.count:
        raise InputError(f"policy must give an action for each of the {states.count} states")
    numbers = np.array([actions.number(action) for action in policy])
    is_allowed = allowed[np.arange(states.count), numbers]
    if not is_allowed.all():
        state = states.label(int(is_allowed.argmin()))
        raise InputError(f"policy takes a forbidden action in state {state!r}")
    return numbers


def is_pandas(value: Any) -> bool:
    """Without importing it, which is slow."""
    return hasattr(value, "iloc")
