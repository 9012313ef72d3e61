"""What the agent has lately earned, and whether its own plan earned it."""

from typing import Any

import numpy as np

from driftrl.agents.adaptive.tuning import BATCH_STEPS, BATCHES
from driftrl.core.arrays import Records, records
from driftrl.jit.compile import compiled
from driftrl.jit.indexing import unsigned


def new_earnings() -> Records:
    """Sums over the latest batches of steps, in a ring with room for the one in progress."""
    per_batch = (np.float64, BATCHES + 1)
    return records(1, steps=np.int64, reward=per_batch, followed=per_batch)


@compiled
def note(earned: Any, reward: float, was_best: bool) -> None:
    batch = unsigned(earned["steps"] // BATCH_STEPS % (BATCHES + 1))
    if earned["steps"] % BATCH_STEPS == 0:
        earned["reward"][batch] = earned["followed"][batch] = 0.0
    earned["reward"][batch] += reward
    earned["followed"][batch] += was_best
    earned["steps"] += 1
