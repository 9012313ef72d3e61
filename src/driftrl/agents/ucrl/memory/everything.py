"""Never forget."""

from typing import NamedTuple

import numpy as np

from driftrl.agents.contract.task import Task
from driftrl.agents.ucrl.memory.contract import Outlook
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.core.arrays import Ints
from driftrl.jit.compile import part


@part
class Everything(NamedTuple):
    counts: Counts
    now: Ints

    @staticmethod
    def new(task: Task) -> "Everything":
        return Everything(Counts.new(task.n_states, task.n_pairs), np.ones(1, np.int64))

    def record(self, pair: int, reward: float, next_state: int) -> bool:
        self.counts.add(pair, reward, next_state, 1.0)
        self.now[0] += 1
        return False

    def advance(self, steps: int) -> None:
        self.now[0] += steps

    def outlook(self) -> Outlook:
        return Outlook(float(self.now[0]), 1.0, 0.0, 0.0)
