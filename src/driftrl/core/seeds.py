"""One seed, several independent streams.

Reported seeds are 0, 1, 2, ... Tuning uses -1, -2, ..., which users cannot ask for, so the two
never meet.
"""

from collections.abc import Iterable
from enum import IntEnum
from functools import lru_cache
from typing import Any

import numpy as np

from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_SEEDS, whole_number


class Stream(IntEnum):
    PATH = 0
    NOISE = 1
    AGENT = 2
    START = 3
    GUARD = 4


def check_seed(seed: Any) -> int:
    return whole_number("seed", seed, 0, 2**63 - 1)


def checked_seeds(seeds: int | Iterable[int]) -> list[int]:
    if isinstance(seeds, str) or not isinstance(seeds, Iterable):
        return list(range(whole_number("seeds", seeds, 1, MAX_SEEDS)))
    listed = [check_seed(seed) for seed in seeds]
    if not listed or len(set(listed)) < len(listed):
        raise InputError("seeds must be a count, or a list with at least one seed and no repeats")
    return listed


def generator(seed: int, stream: Stream, *index: int) -> np.random.Generator:
    """A NumPy generator for set-up code. `index` picks a sub-stream, such as one model of many."""
    return np.random.default_rng(_sequence(seed, stream, *index))


@lru_cache(maxsize=64)
def stream_key(seed: int, stream: Stream) -> np.uint64:
    """Where a compiled generator starts."""
    return np.uint64(_sequence(seed, stream).generate_state(1, np.uint64)[0])


def _sequence(seed: int, stream: Stream, *index: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(abs(seed), spawn_key=(int(seed < 0), int(stream), *index))
