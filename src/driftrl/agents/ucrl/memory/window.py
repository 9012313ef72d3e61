"""Remember the last W steps: at time t, those with t − W ≤ τ < t."""

from typing import NamedTuple

import numpy as np

from driftrl.agents.contract.task import Task
from driftrl.agents.ucrl.memory.contract import Outlook
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.core.arrays import Records, records
from driftrl.core.limits import MAX_ENTRIES, check_limit
from driftrl.jit.compile import part

_UNOBSERVED = 0


@part
class Window(NamedTuple):
    counts: Counts
    ring: Records  # one slot per step of the window; `pair` counts from 1, so zeros are empty
    clock: Records
    widening: float  # of the transition sets

    @staticmethod
    def new(task: Task, window: int, widening: float = 0.0) -> "Window":
        check_limit("window", window, MAX_ENTRIES)
        return Window(
            Counts.new(task.n_states, task.n_pairs),
            records(window, pair=np.int32, next_state=np.int32, reward=np.float64),
            records(1, elapsed=np.int64, slot=np.int64),
            widening,
        )

    def record(self, pair: int, reward: float, next_state: int) -> bool:
        step = self.ring[self.free_oldest_slot()]
        step["pair"], step["next_state"], step["reward"] = pair + 1, next_state, reward
        self.counts.add(pair, reward, next_state, 1.0)
        self.clock[0]["elapsed"] += 1
        return False

    def advance(self, steps: int) -> None:
        for _ in range(min(steps, len(self.ring))):
            self.free_oldest_slot()
        self.clock[0]["elapsed"] += steps

    def outlook(self) -> Outlook:
        return Outlook(self.clock[0]["elapsed"] + 1.0, 1.0, 0.0, self.widening)

    def free_oldest_slot(self) -> int:
        slot = int(self.clock[0]["slot"])
        self.clock[0]["slot"] = slot + 1 if slot + 1 < len(self.ring) else 0
        oldest = self.ring[slot]
        if oldest["pair"] != _UNOBSERVED:
            self.counts.remove(oldest["pair"] - 1, oldest["reward"], oldest["next_state"])
            oldest["pair"] = _UNOBSERVED
        return slot
