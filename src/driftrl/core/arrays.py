"""Names for the array types in signatures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]
Records = NDArray[Any]


def records(length: int, **fields: Any) -> Records:
    """Zeroed records with the given field types: many named columns for one array's call cost."""
    return np.zeros(length, np.dtype(list(fields.items()), align=True))
