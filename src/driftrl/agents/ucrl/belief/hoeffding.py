"""An interval for the reward and an L1 ball for the transitions, as in UCRL2."""

import math
from typing import NamedTuple

from driftrl.agents.contract.task import Task
from driftrl.agents.ucrl.maxima.inner_maxima import max_over_l1_ball
from driftrl.agents.ucrl.maxima.ranking import Ranking
from driftrl.agents.ucrl.memory.contract import Outlook
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.jit.compile import part
from driftrl.jit.indexing import unsigned
from driftrl.jit.random import Random


@part
class Radius(NamedTuple):
    """√(factor · ln(events · t^time_power / δ) / N⁺): the papers differ only in these constants."""

    factor: float
    events: float
    time_power: float

    def at(self, visits: float, clock: float, delta: float) -> float:
        logarithm = math.log(self.events / delta) + self.time_power * math.log(clock)
        return math.sqrt(self.factor * logarithm / max(1.0, visits))


@part
class Hoeffding(NamedTuple):
    reward_radius: Radius
    transition_radius: Radius
    delta: float

    @staticmethod
    def of_ucrl2(task: Task, delta: float, scale: float) -> "Hoeffding":
        return Hoeffding(
            Radius(3.5 * scale, 2.0 * task.n_pairs, 1.0),
            Radius(14.0 * task.n_states * scale, 2.0 * task.n_actions, 1.0),
            delta,
        )

    @staticmethod
    def of_variation_aware_ucrl(task: Task, delta: float, scale: float) -> "Hoeffding":
        return Hoeffding(
            Radius(8.0 * scale, 8.0 * task.n_pairs, 3.0),
            Radius(8.0 * task.n_states * scale, 8.0 * task.n_pairs, 3.0),
            delta,
        )

    @staticmethod
    def for_horizon(task: Task, horizon: int, delta: float, factor: float) -> "Hoeffding":
        """√(factor·ln(S·A·T/δ)/N⁺) for rewards, and √S times that for transitions."""
        events = float(task.allowed.sum()) * horizon
        return Hoeffding(
            Radius(factor, events, 0.0), Radius(factor * task.n_states, events, 0.0), delta
        )

    def prepare(self, counts: Counts, pair: int, outlook: Outlook, random: Random) -> float:
        visits, delta = counts.visits(pair), self.delta * outlook.delta_share
        radius = self.transition_radius.at(visits, outlook.clock, delta)
        counts.pairs[unsigned(pair)]["radius"] = radius + outlook.transition_widening
        bonus = self.reward_radius.at(visits, outlook.clock, delta) + outlook.reward_widening
        return min(1.0, counts.mean_reward(pair) + bonus) if visits > 0 else 1.0

    def next_value(self, counts: Counts, pair: int, ranking: Ranking) -> float:
        return max_over_l1_ball(counts, pair, counts.pairs[unsigned(pair)]["radius"], ranking)
