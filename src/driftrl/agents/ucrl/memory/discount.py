"""Forget exponentially: a step that lies k steps before the latest has weight exp(−k/τ).

A pair's sums are scaled only when it is played or planned with, so a step touches one row. Weights
only ever shrink, so nothing overflows however long it runs.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrl.agents.contract.estimates import Estimates
from driftrl.agents.contract.task import Task
from driftrl.agents.ucrl.memory.contract import Outlook
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.core.arrays import Ints
from driftrl.jit.compile import part
from driftrl.jit.indexing import unsigned

# Radii stop growing below one visit, so only forgetting a pair outright gets it tried again.
LEAST_WEIGHT = 0.01


@part
class Discounted(NamedTuple):
    counts: Counts
    scaled_at: Ints  # per pair, the elapsed time for which its sums are right
    elapsed: Ints
    time_constant: float

    @staticmethod
    def new(task: Task, time_constant: float) -> "Discounted":
        counts = Counts.new(task.n_states, task.n_pairs)
        return Discounted(
            counts, np.zeros(task.n_pairs, np.int64), np.zeros(1, np.int64), time_constant
        )

    def record(self, pair: int, reward: float, next_state: int) -> bool:
        self.elapsed[0] += 1
        self.catch_up(pair)
        self.counts.add(pair, reward, next_state, 1.0)
        return False

    def advance(self, steps: int) -> None:
        self.elapsed[0] += steps

    def outlook(self) -> Outlook:
        for pair in range(len(self.scaled_at)):
            self.catch_up(pair)
        return Outlook(self.elapsed[0] + 1.0, 1.0, 0.0, 0.0)

    def catch_up(self, pair: int) -> None:
        age = self.elapsed[0] - self.scaled_at[unsigned(pair)]
        self.scaled_at[unsigned(pair)] = self.elapsed[0]
        factor = math.exp(-age / self.time_constant)
        if factor * self.counts.visits(pair) < LEAST_WEIGHT:
            self.counts.clear_pair(pair)
        else:
            self.counts.scale(pair, factor)

    def estimates(self) -> Estimates:
        """From a copy: scaling in two stages rounds differently, which could change a later tie."""
        pairs = self.counts.pairs.copy()
        factors = np.exp((self.scaled_at - self.elapsed) / self.time_constant)
        for column in ("visits", "reward_sum", "reward_squares"):
            pairs[column] *= factors
        pairs[pairs["visits"] < LEAST_WEIGHT] = 0
        return self.counts._replace(pairs=pairs).estimates()
