"""Whether a learner that came from a file is one that its own code could have produced.

Compiled code checks no index, so this is settled before it runs, by one rule: a part must have the
layout of a new part for the same task, and each number in it that points at something must point
at something that exists. A family of learners states that rule for its parts in its `invariants`
module. A part of ours that holds arrays and has no such statement is refused.
"""

from collections.abc import Iterator
from functools import singledispatch
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftrl.agents.contract.task import Task
from driftrl.core.errors import InputError
from driftrl.jit.compile import is_part
from driftrl.jit.fingerprint import is_ours

_NUMBER_TYPES: dict[Any, Any] = {int: Integral, float: Real, bool: bool | np.bool_}
# Far above any count of steps, and low enough that adding to it cannot overflow.
_MOST_WHOLE = 2**62


def check_learner(learner: Any, task: Task) -> None:
    _check_numbers(learner)
    check_part(learner, task)


@singledispatch
def check_part(part: Any, task: Task) -> None:
    """Without a statement of its own, a part may hold only numbers and other such parts."""
    require(is_part(type(part)), "a part")
    if not is_ours(type(part)):
        return  # Only its author knows what its arrays mean.
    for value, kind in zip(part, type(part).__annotations__.values(), strict=True):
        if kind not in _NUMBER_TYPES:
            require(type(value) is kind, f"a field of {type(part).__name__}")
            check_part(value, task)


def require(holds: Any, what: str) -> None:
    if not holds:
        raise InputError(f"its contents are inconsistent ({what})")


def within(values: Any, low: float, stop: Any, what: str) -> None:
    """low ≤ values < stop, which NaN never is."""
    require(np.all((low <= values) & (values < stop)), f"{what} is out of range")


def like(found: Any, fresh: Any, what: str = "the learner") -> None:
    """The same types and shapes throughout, and the same whole numbers outside the arrays."""
    if isinstance(fresh, tuple):
        require(type(found) is type(fresh) and len(found) == len(fresh), f"the type of {what}")
        names = getattr(fresh, "_fields", [what] * len(fresh))
        for each in zip(found, fresh, names, strict=True):
            like(*each)
    elif isinstance(fresh, np.ndarray):
        is_array = isinstance(found, np.ndarray)
        is_alike = is_array and (found.dtype, found.shape) == (fresh.dtype, fresh.shape)
        require(is_alike, f"the shape or type of {what}")
    else:
        require(found == fresh if isinstance(fresh, int) else isinstance(found, Real), what)


def grown(fresh: NDArray[Any], found: NDArray[Any]) -> NDArray[Any]:
    """Stands for a new store at the length to which `found` has grown."""
    return np.broadcast_to(np.zeros((), fresh.dtype), (len(found), *fresh.shape[1:]))


def columns(array: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Each field of records by name, or a plain array whole."""
    for name in array.dtype.names or ("",):
        yield name, array[name] if name else array


def _check_numbers(part: Any) -> None:
    """What holds in all our parts: declared types, no NaN, and no negative count but -1."""
    if not is_part(type(part)):
        return
    for name, value in part._asdict().items():
        _check_numbers(value)
        if not is_ours(type(part)):
            continue
        if (kind := type(part).__annotations__[name]) in _NUMBER_TYPES:
            require(isinstance(value, _NUMBER_TYPES[kind]), f"the type of {name}")
            value = np.asarray(value)
        if isinstance(value, np.ndarray) and value.size:
            for field, column in columns(value):
                if column.dtype.kind == "f":
                    require(not np.isnan(column.min()), f"{field or name} is NaN")
                elif column.dtype.kind not in "bu" or not column.ndim:
                    within(np.array([column.min(), column.max()]), -1, _MOST_WHOLE, field or name)
