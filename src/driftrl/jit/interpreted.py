"""Kernels as plain Python, for a debugger: what ``NUMBA_DISABLE_JIT=1`` asks for."""

from collections.abc import Callable
from typing import Any

import numpy as np


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*args: Any) -> Any:
        # Compiled arithmetic wraps around, and divides by zero, in silence.
        with np.errstate(all="ignore"):
            return function(*map(_with_attributes, args))

    return call


def _with_attributes(value: Any) -> Any:
    """The same memory, viewed so that a record's fields are attributes, as in compiled code."""
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(_with_attributes, value))
    if isinstance(value, np.ndarray | np.void) and value.dtype.names:
        return value.view((np.record, value.dtype))
    return value
