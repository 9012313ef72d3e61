"""SplitMix64 (Steele, Lea and Flood 2014), with its state in an array.

A NumPy Generator costs microseconds to hand to a kernel, and Ctrl-C during that conversion can
crash the process. An array has neither problem, and is saved with the rest of an agent.
"""

import numpy as np
from numpy.typing import NDArray

from driftrl.core.seeds import Stream, stream_key
from driftrl.jit.compile import compiled

Random = NDArray[np.uint64]

INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIXER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIXER = np.uint64(0x94D049BB133111EB)


def new_random(seed: int, stream: Stream) -> Random:
    return np.array([stream_key(seed, stream)], np.uint64)


@compiled
def bits_at(key: np.uint64, index: int) -> np.uint64:
    """Draw number `index` of the stream that starts at `key`, without the draws before it."""
    bits = key + np.uint64(index) * INCREMENT
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIXER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIXER
    return bits ^ (bits >> np.uint64(31))


@compiled
def uniform_at(key: np.uint64, index: int) -> float:
    return float(np.int64(bits_at(key, index) >> np.uint64(11))) * 2.0**-53


@compiled
def uniform(random: Random) -> float:
    """The next draw from [0, 1)."""
    random[0] += INCREMENT
    return uniform_at(random[0], np.int64(0))  # type: ignore[arg-type]


@compiled
def bits(random: Random) -> np.uint64:
    """The next 64 random bits."""
    random[0] += INCREMENT
    return bits_at(random[0], np.int64(0))  # type: ignore[arg-type]
