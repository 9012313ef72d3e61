"""The forms in which an environment takes a measured trace."""

import os
from typing import Any

import numpy as np

from driftrl.core.errors import InputError
from driftrl.io.trace import Trace, read_trace
from driftrl.io.trace_options import TraceOptions
from driftrl.mdp.checks import numbers


def as_trace(source: Any, **options: Any) -> Trace:
    """A trace from a file, a pandas object or a sequence of values."""
    if isinstance(source, str | os.PathLike) or hasattr(source, "reset_index"):
        return read_trace(source, **options)
    if given := TraceOptions.checked("trace", options).reading_options():
        raise InputError(f"{', '.join(given)} can be given only with a trace's file or DataFrame")
    if isinstance(source, Trace):
        return source
    values = numbers("trace", source).copy()
    if values.ndim != 1 or not len(values):
        raise InputError(f"a trace must be a file or a list of values, not shape {values.shape}")
    if not np.isfinite(values).all():
        sample = int(np.isfinite(values).argmin())
        raise InputError(f"sample {sample + 1} of the trace is {values[sample]}")
    return Trace(values)
