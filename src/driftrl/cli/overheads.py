"""Savings for short commands that keep nearly all that they make, and multiply no matrices."""

import atexit
import gc
import os

_OBJECTS_PER_COLLECTION = 100_000


def spare_overheads() -> None:
    """Not for a simulation, where a few uncollected objects can hold very large arrays."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    # On import, NumPy and SciPy each start a thread for every core, which spins while it waits.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
