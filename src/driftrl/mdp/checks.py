"""Checks on the pieces that models, environments and agents are described with."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.core.errors import InputError


def numbers(what: str, values: ArrayLike) -> Floats:
    try:
        if np.iscomplexobj(values):
            raise TypeError("it holds complex numbers")
        return np.asarray(values, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} is not a rectangular array of real numbers: {error}") from None


def indices(what: str, values: ArrayLike, count: int) -> Ints:
    """A copy of `values`, each a whole number in 0..count-1."""
    is_integer = isinstance(values, np.ndarray) and values.dtype.kind in "iu"
    given: Any = values if is_integer else numbers(what, values)
    wrong = ~((given >= 0) & (given < count))
    if not is_integer:
        wrong |= given != np.floor(given)
    if wrong.any():
        position = int(wrong.argmax())
        raise InputError(
            f"{what}[{position}] is {given.flat[position]:g}, "
            f"not a whole number from 0 to {count - 1}"
        )
    return np.array(given, np.int64)


def check_allowed(
    allowed: ArrayLike | None,
    n_states: int,
    n_actions: int,
    state_names: Sequence[str] | None = None,
) -> Bools:
    """A fresh boolean [S, A] in which every state has an action."""
    if allowed is None:
        return np.ones((n_states, n_actions), np.bool_)
    given = numbers("allowed", allowed)
    if given.shape != (n_states, n_actions):
        raise InputError(f"allowed has shape {given.shape}, not {(n_states, n_actions)}")
    if ((given != 0) & (given != 1)).any():
        raise InputError("allowed must hold only True and False")
    mask: Bools = np.ascontiguousarray(given == 1)
    if not mask.any(axis=1).all():
        state = int(mask.any(axis=1).argmin())
        label = repr(state_names[state]) if state_names else state
        raise InputError(f"state {label} has no allowed action")
    return mask


def check_names(kind: str, names: Sequence[str] | None, count: int) -> tuple[str, ...] | None:
    if names is None:
        return None
    if isinstance(names, str) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{kind} names must be a list of strings")
    if len(names) != count:
        raise InputError(f"there are {len(names)} {kind} names for {count} {kind}s")
    name, uses = Counter(names).most_common(1)[0]
    if uses > 1:
        raise InputError(f"the {kind} name {name!r} is used {uses} times")
    return tuple(map(str, names))


def check_reward_range(reward_range: Any) -> tuple[float, float]:
    bounds = numbers("reward_range", reward_range)
    if bounds.shape == (2,):
        low, high = float(bounds[0]), float(bounds[1])
        if low < high and math.isfinite(high - low):
            return low, high
    raise InputError(f"reward_range must be finite (low, high) with low < high, not {reward_range}")
