"""BORL's memory: in each block of steps, a fresh window whose length and widening a bandit picks.

The bandit is paid the block's mean reward. Episodes end at each multiple of the window within the
block, as in SWUCRL2-CW.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.contract.task import Task
from driftrl.agents.ucrl.memory.contract import Outlook
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.agents.ucrl.memory.exp3p import Exp3P
from driftrl.agents.ucrl.memory.window import Window
from driftrl.core.arrays import Floats, Ints, Records, records
from driftrl.jit.compile import part
from driftrl.jit.random import Random


@part
class HedgedWindow(NamedTuple):
    counts: Counts
    ring: Records  # as long as a block; the window in use takes its front
    clock: Records
    windows: Ints  # per arm
    widenings: Floats
    bandit: Exp3P
    block: Records
    random: Random

    @staticmethod
    def new(
        task: Task, length: int, windows: Ints, widenings: Floats, bandit: Exp3P
    ) -> "HedgedWindow":
        counts, ring, clock, _ = Window.new(task, length)
        block = records(1, arm=np.int64, observed=np.int64, reward=np.float64, finished=np.int64)
        # Apart from the stream that breaks the learner's ties.
        rng = np.random.default_rng(task.new_random())
        block[0]["arm"] = rng.integers(len(windows))
        random = rng.integers(2**64, size=1, dtype=np.uint64)
        return HedgedWindow(counts, ring, clock, windows, widenings, bandit, block, random)

    def window(self) -> Window:
        arm = self.block[0]["arm"]
        return Window(self.counts, self.ring[: self.windows[arm]], self.clock, self.widenings[arm])

    def record(self, pair: int, reward: float, next_state: int) -> bool:
        self.window().record(pair, reward, next_state)
        self.block[0]["observed"] += 1
        self.block[0]["reward"] += reward
        if self.clock[0]["elapsed"] == len(self.ring):
            self.next_block()
        return bool(self.clock[0]["slot"] == 0)

    def advance(self, steps: int) -> None:
        beyond = self.clock[0]["elapsed"] + steps - len(self.ring)
        if beyond >= 0:
            self.next_block()
            steps = beyond % len(self.ring)
        window = self.window()
        window.advance(steps)
        # After a gap longer than the window the ring is empty, and may resume at any slot.
        self.clock[0]["slot"] = self.clock[0]["elapsed"] % len(window.ring)

    def outlook(self) -> Outlook:
        return self.window().outlook()

    def next_block(self) -> None:
        block = self.block[0]
        self.window().advance(len(self.ring))
        self.clock[0]["elapsed"] = self.clock[0]["slot"] = 0
        if block["observed"]:
            self.bandit.learn(block["arm"], block["reward"] / block["observed"])
            block["finished"] += 1
        block["arm"], block["observed"], block["reward"] = self.bandit.draw(self.random), 0, 0.0

    def diagnostics(self) -> dict[str, int]:
        return {"restarts": self.block[0]["finished"], "window": len(self.window().ring)}
