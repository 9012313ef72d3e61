"""Each pair's empirical laws of reward and of next state, and how far they are from a target.

Every pair starts with one made-up visit, which pays 1/2 and leads to each state alike. For values
b, a target γ and a ceiling M > γ, write Z = (R + b(S′) − γ)/(M − γ), with R and S′ independent. The
least Kullback-Leibler divergence from the law of R + b(S′) to one below M with mean γ is

    K = max over 0 ≤ y ≤ 1 of E ln(1 − y·Z)

which is concave in y (Honda and Takemura 2015).
"""

import math
from typing import NamedTuple

import numpy as np

from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.core.arrays import Floats, Ints, Records, records
from driftrl.jit.compile import part
from driftrl.jit.indexing import span, unsigned

MOST_REWARDS = 16
_MADE_UP_REWARD = 0.5
_MOST_STEPS = 100


class Target(NamedTuple):
    values: Floats  # b
    mean: float  # γ
    room: float  # M − γ


@part
class Laws(NamedTuple):
    counts: Counts
    rewards: Records  # per pair: the distinct rewards, and how often each came
    n_rewards: Ints

    @staticmethod
    def new(n_states: int, n_pairs: int) -> "Laws":
        rewards = records(n_pairs * MOST_REWARDS, value=np.float64, weight=np.float64)
        rewards[::MOST_REWARDS] = _MADE_UP_REWARD, 1.0
        counts = Counts.new(n_states, n_pairs)
        return Laws(counts, rewards.reshape(n_pairs, -1), np.ones(n_pairs, np.int64))

    def add(self, pair: int, reward: float, next_state: int) -> None:
        """With no place left for a new reward, the nearest absorbs it, which keeps the mean."""
        self.counts.add(pair, reward, next_state, 1.0)
        row, used, nearest = self.rewards[pair], self.n_rewards[pair], 0
        for place in range(1, used):
            if abs(row[place]["value"] - reward) < abs(row[nearest]["value"] - reward):
                nearest = place
        if row[nearest]["value"] != reward and used < MOST_REWARDS:
            row[used]["value"], nearest = reward, used
            self.n_rewards[pair] += 1
        atom = row[nearest]
        atom["weight"] += 1
        atom["value"] += (reward - atom["value"]) / atom["weight"]

    def expected(self, pair: int, values: Floats, mean_value: float) -> float:
        """E[R + b(S′)], given the mean of b over all states."""
        counts, sums = self.counts, self.counts.pairs[unsigned(pair)]
        total = _MADE_UP_REWARD + sums["reward_sum"] + mean_value
        for index in counts.row(pair):
            entry = counts.entries[index]
            total += entry["weight"] * values[unsigned(entry["state"])]
        return float(total / (sums["visits"] + 1))

    def dual(self, pair: int, target: Target, tilt: float) -> float:
        """E ln(1 − y·Z) at y = `tilt`, which is at most K."""
        counts, values, rate, total = self.counts, target.values, tilt / target.room, 0.0
        for place in span(0, self.n_rewards[pair]):
            atom = self.rewards[unsigned(pair), place]
            base, seen, made_up, product = 1 - rate * (atom["value"] - target.mean), 0.0, 0.0, 1.0
            for index in counts.row(pair):
                entry = counts.entries[index]
                seen += entry["weight"] * math.log(base - rate * values[unsigned(entry["state"])])
            # The made-up visit weighs all states alike, so one logarithm serves many of them.
            for state in span(0, len(values)):
                product *= base - rate * values[state]
                if not 1e-100 < product < 1e100:
                    made_up, product = made_up + math.log(product), 1.0
            total += atom["weight"] * (seen + (made_up + math.log(product)) / len(values))
        return total / (counts.visits(pair) + 1) ** 2

    def best_tilt(self, pair: int, target: Target, tilt: float, top: float, error: float) -> float:
        """The y in [0, `top`] at which `dual` is within `error` of K, by Newton from `tilt`."""
        low, high, has_tried_top = 0.0, top, False
        for _ in range(_MOST_STEPS):
            slope, curvature = self.derivatives(pair, target, tilt)
            low, high = (tilt, high) if slope > 0 else (low, tilt)
            if abs(slope) * (high - low) <= error:
                break
            has_tried_top |= tilt == top
            tilt += slope / curvature
            if tilt >= high and high == top and not has_tried_top:
                tilt = top
            elif not low < tilt < high or (high == top and slope < 0):
                # Newton would only creep away from the pole at the top.
                tilt = (low + high) / 2
        return tilt

    def derivatives(self, pair: int, target: Target, tilt: float) -> tuple[float, float]:
        """The slope of `dual`, and minus its second derivative."""
        counts, values, slope, curvature = self.counts, target.values, 0.0, 0.0
        for place in span(0, self.n_rewards[pair]):
            atom = self.rewards[unsigned(pair), place]
            shortfall, weight = target.mean - atom["value"], atom["weight"]
            for index in counts.row(pair):
                entry = counts.entries[index]
                gap = shortfall - values[unsigned(entry["state"])]
                ratio = gap / (target.room + tilt * gap)
                slope += weight * entry["weight"] * ratio
                curvature += weight * entry["weight"] * ratio * ratio
            for state in span(0, len(values)):
                gap = shortfall - values[state]
                ratio = gap / (target.room + tilt * gap)
                slope += weight / len(values) * ratio
                curvature += weight / len(values) * ratio * ratio
        total = (counts.visits(pair) + 1) ** 2
        return slope / total, curvature / total
