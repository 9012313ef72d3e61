"""Limits on sizes, checked before anything is allocated."""

import operator
from typing import Any

import numpy as np

from driftrl.core.errors import InputError

MAX_STATES = 1_000_000
MAX_ACTIONS = 10_000
MAX_PAIRS = 10_000_000
MAX_ENTRIES = 200_000_000
MAX_HORIZON = 10_000_000_000
MAX_SEEDS = 1_000_000
MAX_ORACLE_WORK = 10**12


def check_limit(what: str, size: float, limit: int, way_out: str = "") -> None:
    if size > limit:
        advice = f"; {way_out}" if way_out else ""
        raise InputError(f"{what} is {size:,}, above the limit of {limit:,}{advice}")


def whole_number(what: str, value: Any, least: int, most: int) -> int:
    """`value` as an int in least..most. A float that is whole, such as 1e5, counts."""
    try:
        is_whole = isinstance(value, float | np.floating) and value.is_integer()
        number = int(value) if is_whole else operator.index(value)
    except TypeError:
        raise InputError(f"{what} must be a whole number, not {value!r}") from None
    if number < least:
        raise InputError(f"{what} must be at least {least}, not {number}")
    check_limit(what, number, most)
    return number


def check_sizes(n_states: int, n_actions: int, outcomes_per_pair: int = 1) -> None:
    whole_number("the number of states", n_states, 1, MAX_STATES)
    whole_number("the number of actions", n_actions, 1, MAX_ACTIONS)
    check_limit("the number of state-action pairs", n_states * n_actions, MAX_PAIRS)
    check_limit("the number of outcomes", n_states * n_actions * outcomes_per_pair, MAX_ENTRIES)
