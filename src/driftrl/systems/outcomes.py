"""What a step function returned, checked and turned into arrays."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import InputError
from driftrl.mdp.model import ROW_SUM_TOLERANCE
from driftrl.systems.levels import Levels, finite_number

MAX_CHANCES = 256
_FORMS = "(reward, next state), or a list of (chance, reward, next state)"


class Outcomes(NamedTuple):
    """A row per outcome. Those of one call are consecutive."""

    call: Ints
    chance: Floats
    reward: Floats
    position: Floats  # [outcomes, state readings], of the next state


def read_outcomes(
    results: list[Any], state: Sequence[Levels], shown: Callable[[int], str]
) -> Outcomes:
    """`shown(i)` describes the call that gave result i, for a complaint."""
    try:
        return _all_at_once(results, state)
    except (TypeError, ValueError, LookupError, OverflowError):
        for index, result in enumerate(results):
            check_result(result, state, partial(shown, index))
        raise


def check_result(result: Any, state: Sequence[Levels], shown: Callable[[], str]) -> None:
    try:
        _check(result, state)
    except InputError as error:
        raise InputError(f"{shown()}: {error}") from None


def _all_at_once(results: list[Any], state: Sequence[Levels]) -> Outcomes:
    count = len(results)
    if set(map(len, results)) == {2} and set(map(type, map(itemgetter(1), results))) == {dict}:
        call, chance = np.arange(count), np.ones(count)
        rewards, nexts = zip(*results, strict=True)
    else:
        listed = list(map(as_chances, results))
        call = np.repeat(np.arange(count), list(map(len, listed)))
        chances, rewards, nexts = zip(*(each for one in listed for each in one), strict=True)
        chance = _numbers(chances)
    reward, position = _numbers(rewards), np.empty((len(call), len(state)))
    for axis, levels in enumerate(state):
        position[:, axis] = levels.positions(list(map(itemgetter(levels.name), nexts)))
    totals = np.bincount(call, chance, count)
    if (
        set(map(len, nexts)) != {len(state)}
        or np.isnan(position).any()
        or (chance < 0).any()
        or (np.abs(totals - 1) > ROW_SUM_TOLERANCE).any()
    ):
        raise ValueError("some result is wrong")
    return Outcomes(call, chance / totals[call], reward, position)


def _numbers(values: Sequence[Any]) -> Floats:
    array = np.array(values)
    if array.dtype.kind in "USc" or array.ndim != 1 or not np.isfinite(array.astype(float)).all():
        raise ValueError("not finite numbers")
    return array.astype(np.float64)


def as_chances(result: Any) -> Sequence[Any]:
    if isinstance(result, tuple | list) and result:
        if len(result) == 2 and isinstance(result[1], Mapping):
            return [(1.0, *result)]
        if all(
            isinstance(each, tuple | list) and len(each) == 3 and isinstance(each[2], Mapping)
            for each in result
        ):
            if len(result) > MAX_CHANCES:
                raise InputError(f"it gave {len(result):,} outcomes; the limit is {MAX_CHANCES}")
            return result
    raise InputError(f"it returned {result!r:.80}, not {_FORMS}, with the state as a dict")


def _check(result: Any, state: Sequence[Levels]) -> None:
    total, names = 0.0, [levels.name for levels in state]
    for chance, reward, after in as_chances(result):
        if finite_number("a chance", chance) < 0:
            raise InputError(f"a chance is {chance}, below zero")
        total += float(chance)
        finite_number("the reward", reward)
        for name in after:
            if name not in names:
                raise InputError(f"the next state has {name!r}, which is not a state reading")
        for levels in state:
            if levels.name not in after:
                raise InputError(f"the next state lacks {levels.name!r}")
            value = after[levels.name]
            if levels.is_words:
                levels.place(value)
            elif np.isnan(levels.positions([finite_number(f"the next {levels.name}", value)])):
                raise InputError(f"the next {levels.name} is {value}, outside its levels {levels}")
    if abs(total - 1) > ROW_SUM_TOLERANCE:
        raise InputError(f"the chances sum to {total:.8g}, not 1")
