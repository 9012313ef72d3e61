"""Unsigned indices for inner loops.

Numba tests every signed index for Python's negative wrap-around. In a short loop over a sparse row
that test is a third of the work.
"""

import numpy as np

from driftrl.jit.compile import compiled


@compiled
def span(first: int, last: int) -> range:
    """``range(first, last)`` with unsigned items. Do no arithmetic on them: it yields floats."""
    return range(np.uint64(first), np.uint64(last))


@compiled
def unsigned(index: int) -> int:
    return np.uint64(index)  # type: ignore[return-value]
