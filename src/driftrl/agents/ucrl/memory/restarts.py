"""Forget everything on a schedule. Each phase is a fresh learner, with a clock of its own."""

from typing import NamedTuple

import numpy as np

from driftrl.agents.contract.task import Task
from driftrl.agents.ucrl.memory.contract import Outlook
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.agents.ucrl.memory.schedules import Schedule
from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import part


@part
class Widening(NamedTuple):
    """The allowance for drift in phase i, as (rewards, transitions).

    It is row i of `table`, or its last row, times min(1, phase length / `pro_rata_over`).
    """

    table: Floats
    pro_rata_over: int = 1


@part
class Restarts(NamedTuple):
    """The phase that starts at τ has confidence δ·`delta_share`/τ^`delta_power`."""

    counts: Counts
    schedule: Schedule
    widening: Widening
    clock: Records
    delta_share: float
    delta_power: float

    @staticmethod
    def new(
        task: Task,
        schedule: Schedule,
        widening: Widening | None = None,
        delta_share: float = 1.0,
        delta_power: float = 0.0,
    ) -> "Restarts":
        clock = records(1, now=np.int64, phase=np.int64, start=np.int64, end=np.int64)
        clock[0] = 1, 1, 1, schedule.next_start(1, 1)
        counts = Counts.new(task.n_states, task.n_pairs)
        widening = widening or Widening(np.zeros((1, 2)))
        return Restarts(counts, schedule, widening, clock, delta_share, delta_power)

    def record(self, pair: int, reward: float, next_state: int) -> bool:
        self.counts.add(pair, reward, next_state, 1.0)
        phase = self.clock[0]["phase"]
        self.advance(1)
        return bool(self.clock[0]["phase"] != phase)

    def advance(self, steps: int) -> None:
        clock = self.clock[0]
        clock["now"] += steps
        if clock["now"] >= clock["end"]:
            self.counts.clear()
            while clock["now"] >= clock["end"]:
                clock["phase"] += 1
                clock["start"] = clock["end"]
                clock["end"] = self.schedule.next_start(clock["phase"], clock["start"])

    def outlook(self) -> Outlook:
        clock, table = self.clock[0], self.widening.table
        row = min(clock["phase"], len(table)) - 1
        share = min(1.0, (clock["end"] - clock["start"]) / self.widening.pro_rata_over)
        return Outlook(
            clock["now"] - clock["start"] + 1.0,
            self.delta_share / float(clock["start"]) ** self.delta_power,
            share * table[row, 0],
            share * table[row, 1],
        )

    def diagnostics(self) -> dict[str, int]:
        return {"restarts": self.clock[0]["phase"] - 1}
