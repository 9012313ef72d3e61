"""SCAL+'s single model: the empirical one, with a bonus on each reward.

With β = √(ln(k·S·A·N⁺/δ)/N⁺) and a bound c on the span of the bias, the bonus is
c·min(2, β + 1/(N + 1)) + min(1, β). Each row has one made-up visit that leads to state 0.
"""

import math
from typing import NamedTuple

from driftrl.agents.ucrl.maxima.ranking import Ranking
from driftrl.agents.ucrl.memory.contract import Outlook
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.jit.compile import part
from driftrl.jit.indexing import unsigned
from driftrl.jit.random import Random


@part
class Bonus(NamedTuple):
    span: float
    log_factor: float
    delta: float
    scale: float

    def prepare(self, counts: Counts, pair: int, outlook: Outlook, random: Random) -> float:
        visits = counts.visits(pair)
        floored = max(1.0, visits)
        events = self.log_factor * len(counts.pairs) * floored
        radius = math.sqrt(self.scale * math.log(events / self.delta) / floored)
        counts.pairs[unsigned(pair)]["radius"] = radius
        bonus = self.span * min(2.0, radius + 1 / (visits + 1)) + min(1.0, radius)
        return bonus + (counts.mean_reward(pair) if visits > 0 else 1.0)

    def next_value(self, counts: Counts, pair: int, ranking: Ranking) -> float:
        total = ranking.values[0]
        for index in counts.row(pair):
            entry = counts.entries[index]
            total += entry["weight"] * ranking.values[unsigned(entry["state"])]
        return float(total / (counts.visits(pair) + 1))
