"""MASTER's schedule and its two tests (Wei and Luo 2021, Algorithms 2 and 3).

Blocks last 2ⁿ steps, for n = 0, 1, ... Each aligned interval of 2^m steps in a block gets a fresh
learner with chance ρ(2ⁿ)/ρ(2^m), and the shortest that covers a step plays it. With g the playing
learner's optimistic gain, U its least value in the block, and ρ̂ = `test_factor`·ρ, the tests are

1. a learner's interval ends with a mean reward ≥ U + 9·ρ̂(2^m);
2. the mean of g − reward over the block's j steps is ≥ 3·ρ̂(j).

An interval is drawn when it begins, which has the same law as drawing all at the block's start.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Ints, Records, records
from driftrl.jit.compile import part
from driftrl.jit.random import Random, uniform

REWARD_TEST, REGRET_TEST, WIDENING_TEST, PASSED = 0, 1, 2, -1


@part
class RegretRate(NamedTuple):
    """ρ(t)/D = min(1, `root`/√t + `linear`/t)."""

    root: float
    linear: float

    def at(self, steps: float) -> float:
        return min(1.0, self.root / math.sqrt(steps) + self.linear / steps)


@part
class Multiscale(NamedTuple):
    """The guess of the diameter doubles whenever it has been used for over `most_epochs` epochs."""

    intervals: Records  # the current one of each order, with the block's sums at its start
    block: Records
    firings: Ints  # by test
    rate: RegretRate
    test_factor: float
    most_epochs: float

    @staticmethod
    def new(
        horizon: int, diameter: float, rate: RegretRate, test_factor: float, most_epochs: float
    ) -> "Multiscale":
        real, whole, flag = np.float64, np.int64, np.bool_
        intervals = records(
            horizon.bit_length(), has_learner=flag, is_fresh=flag, observed=whole, reward=real
        )
        block = records(
            1,
            order=whole,
            offset=whole,
            playing=whole,
            observed=whole,
            reward=real,
            gain=real,
            least_gain=real,
            diameter=real,
            epochs=whole,
            closest=real,  # the largest ratio yet of a test's statistic to its threshold
        )
        intervals[0]["has_learner"] = intervals[0]["is_fresh"] = True
        block["least_gain"], block["diameter"], block["epochs"] = np.inf, diameter, 1
        return Multiscale(intervals, block, np.zeros(3, whole), rate, test_factor, most_epochs)

    def test(self, gain: float, reward: float) -> int:
        """Enter the step being played, and say which test it fails."""
        block, rise = self.block[0], 0.0
        block["observed"] += 1
        block["reward"] += reward
        block["gain"] += gain
        block["least_gain"] = min(block["least_gain"], gain)
        for order in range(block["order"] + 1):
            interval = self.intervals[order]
            if interval["has_learner"]:
                steps = block["observed"] - interval["observed"]
                excess = (block["reward"] - interval["reward"]) / steps - block["least_gain"]
                rise = max(rise, excess / (9 * self.tolerance(steps)))
            if (block["offset"] + 1) >> order & 1:
                break
        regret = (block["gain"] - block["reward"]) / block["observed"]
        shortfall = regret / (3 * self.tolerance(block["observed"]))
        block["closest"] = max(block["closest"], rise, shortfall)
        return REWARD_TEST if rise >= 1 else REGRET_TEST if shortfall >= 1 else PASSED

    def tolerance(self, steps: int) -> float:
        return float(self.test_factor * self.block[0]["diameter"] * self.rate.at(steps))

    def restart(self, failed: int, random: Random) -> None:
        block = self.block[0]
        self.firings[failed] += 1
        block["epochs"] += 1
        if block["epochs"] > self.most_epochs:
            block["diameter"], block["epochs"] = 2 * block["diameter"], 1
        block["order"] = block["offset"] = 0
        self.open_intervals(1, random)

    def advance(self, steps: int, random: Random) -> None:
        """Past the horizon, blocks keep the longest length that there is room for."""
        block, top = self.block[0], len(self.intervals) - 1
        offset = block["offset"] + steps
        # An interval of order m has ended if the two offsets differ at or above bit m.
        moved = offset ^ block["offset"]
        while offset >> block["order"]:
            length = 1 << block["order"]
            offset = offset % length if block["order"] == top else offset - length
            block["order"] = min(top, block["order"] + 1)
            moved = 1 << block["order"]
        block["offset"] = offset
        self.open_intervals(moved, random)

    def open_intervals(self, moved: int, random: Random) -> None:
        block = self.block[0]
        if moved >> block["order"]:
            block["observed"], block["least_gain"] = 0, np.inf
            block["reward"] = block["gain"] = 0.0
        longest = self.rate.at(1 << block["order"])
        for order in range(block["order"] + 1):
            if moved >> order == 0:
                break
            interval = self.intervals[order]
            interval["has_learner"] = uniform(random) < longest / self.rate.at(1 << order)
            interval["is_fresh"] = True
            interval["observed"], interval["reward"] = block["observed"], block["reward"]
        block["playing"] = 0
        while not self.intervals[block["playing"]]["has_learner"]:
            block["playing"] += 1
