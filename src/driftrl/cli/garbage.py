"""Less garbage collection, for short commands that keep nearly all that they make."""

import atexit
import gc

_OBJECTS_PER_COLLECTION = 100_000


def collect_rarely() -> None:
    """Not for a simulation, where a few uncollected objects can hold very large arrays."""
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
