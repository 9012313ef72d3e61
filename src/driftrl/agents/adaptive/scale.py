"""Rewards on a scale of their own, so that no declared range, unit or lone outlier matters.

The first reward is the origin, and the first that differs from it sets the unit. A reward far
outside all those before it is cut back, until a second shows that it was no glitch.
"""

import math
from typing import Any

import numpy as np

from driftrl.agents.adaptive.tuning import HUGE, TINY, Tuning
from driftrl.core.arrays import Records, records
from driftrl.jit.compile import compiled

# Where the origin lies. Unlike zero, no common reward lands on it or decays to it.
ORIGIN = float(np.float32(1 / math.pi))


def new_scale() -> Records:
    """`origin` and `unit` are halved, so that no difference of finite rewards overflows."""
    bounds = "low", "high", "lowest", "highest"
    scale = records(1, **dict.fromkeys(("origin", "unit", *bounds), np.float64), was_cut=np.bool_)
    for name in bounds:
        scale[name] = ORIGIN
    return scale


@compiled
def admit(scale: Any, reward: float, count: int, tuning: Tuning) -> float:
    """Put a reward on the scale, after `count` others."""
    if count == 0:
        scale["origin"] = reward / 2
    distance = reward / 2 - scale["origin"]
    if scale["unit"] == 0 and abs(distance) > TINY * TINY * abs(reward):
        scale["unit"] = max(abs(distance), TINY)
    distance = distance / scale["unit"] if scale["unit"] else 0.0
    seen = believed = np.float64(np.float32(ORIGIN + max(-HUGE, min(HUGE, distance))))
    reach = tuning.outlier * (scale["high"] - scale["low"])
    if reach > 0 and count > tuning.own_memory:
        least = min(scale["lowest"], scale["low"] - reach)
        believed = max(least, min(max(scale["highest"], scale["high"] + reach), seen))
    scale["lowest"], scale["highest"] = min(scale["lowest"], seen), max(scale["highest"], seen)
    scale["low"], scale["high"] = min(scale["low"], believed), max(scale["high"], believed)
    scale["was_cut"] = believed < seen
    return believed


def span_rewards(scale: Any, least: float, greatest: float) -> None:
    """Set a new scale as if these two rewards had been admitted."""
    scale["origin"], scale["unit"] = least / 2, greatest / 2 - least / 2
    scale["high"] = scale["highest"] = np.float32(ORIGIN + (greatest > least))


def unit_of(scale: Any) -> float:
    return 2 * float(scale["unit"])


def as_given(scale: Any, rewards: Any) -> Any:
    """Back on the scale that the rewards came in."""
    return 2 * (scale["origin"] + scale["unit"] * (rewards - ORIGIN))
