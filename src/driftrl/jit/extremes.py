"""``array.max()`` and ``array.min()`` for code without reference counting.

Numba's own versions make a temporary array. These stand in for them only where that is impossible,
so other code in the process keeps Numba's.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import extending, types
from numba.core import registry, targetconfig
from numba.core.typing import templates

_extending: Any = extending
_STAND_INS = {"max": "driftrl_max", "min": "driftrl_min"}


def _extreme(beats: Callable[[Any, Any], bool]) -> Callable[[Any], Any]:
    def find(array):  # type: ignore[no-untyped-def]
        if array.size == 0:
            raise ValueError("an empty array has no max or min")
        found = array.flat[0]
        for value in array.flat:
            if beats(value, found) or value != value:
                found = value
        return found

    return lambda array: find if isinstance(array, types.Array) else None


class _Preference(templates.AttributeTemplate):
    key = types.Array

    def generic_resolve(self, array: Any, name: str) -> Any:  # type: ignore[override]
        flags = targetconfig.ConfigStack.top_or_none()  # type: ignore[no-untyped-call]
        if name in _STAND_INS and flags is not None and not flags.nrt:
            return self.context.resolve_getattr(array, _STAND_INS[name])
        return None


def provide_extremes() -> None:
    for name, beats in (("max", operator.gt), ("min", operator.lt)):
        _extending.overload_method(types.Array, _STAND_INS[name])(_extreme(beats))
        # Numba tries every version of a function, but only the first version of a method.
        _extending.overload(getattr(np, name))(_extreme(beats))
    context: Any = registry.cpu_target.typing_context
    context._attributes[types.Array].insert(0, _Preference(context))  # type: ignore[no-untyped-call]
