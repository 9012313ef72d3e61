"""What a step function returned, checked."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from driftrl.core.errors import InputError
from driftrl.mdp.model import ROW_SUM_TOLERANCE
from driftrl.systems.levels import finite_number
from driftrl.systems.space import Space

MAX_CHANCES = 256
_FORMS = "(reward, next state), or a list of (chance, reward, next state)"

Chances = list[tuple[float, float, dict[str, Any]]]


def chances_in(result: Any, state: Space) -> Chances:
    if type(result) is tuple and len(result) == 2 and type(result[1]) is dict:
        reward, after = result
        is_finite = (type(reward) is float or type(reward) is int) and abs(reward) < math.inf
        if is_finite and after.keys() == state.places.keys():
            return [(1.0, float(reward), state.with_tuples(after))]
    found = []
    for chance, reward, after in as_chances(result):
        if finite_number("a chance", chance) < 0:
            raise InputError(f"a chance is {chance}, below zero")
        for name in after.keys() - state.places.keys():
            raise InputError(f"the next state has {name!r}, which is not a state reading")
        for name in state.places.keys() - after.keys():
            raise InputError(f"the next state lacks {name!r}")
        found.append(
            (float(chance), finite_number("the reward", reward), state.with_tuples(dict(after)))
        )
    if abs((total := sum(each[0] for each in found)) - 1) > ROW_SUM_TOLERANCE:
        raise InputError(f"the chances sum to {total:.8g}, not 1")
    return found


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
