"""Extended value iteration: Algorithm 1 of Wen and Li, after Jaksch, Ortner and Auer.

From v = 0, apply (Lv)(s) = max_a [r̃(s,a) + α·max_p p·v] + (1 − α)·v(s) until the span of Lv − v
is within the accuracy. The gain is the midpoint of Lv − v.
"""

from typing import Any, NamedTuple

import numpy as np

from driftrl.agents.contract.task import Task
from driftrl.agents.ucrl.belief.contract import Belief
from driftrl.agents.ucrl.maxima.ranking import Ranking
from driftrl.agents.ucrl.memory.contract import Outlook
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import compiled_apart, part
from driftrl.jit.random import Random

MAX_SWEEPS = 10_000
FORBIDDEN = -np.inf


@part
class Planner(NamedTuple):
    """The accuracy at time t is t^-`accuracy_power`."""

    rewards: Floats  # [S, A], FORBIDDEN where the action is
    action_values: Floats  # [S, A], from the last sweep
    backed_up: Floats
    ranking: Ranking
    outcome: Records
    alpha: float
    accuracy_power: float

    @staticmethod
    def new(task: Task, alpha: float, accuracy_power: float) -> "Planner":
        rewards = np.where(task.allowed, 0.0, FORBIDDEN)
        return Planner(
            rewards,
            rewards.copy(),
            np.zeros(task.n_states),
            Ranking.new(task.n_states),
            records(1, gain=np.float64, plans=np.int64, sweeps=np.int64, unconverged=np.int64),
            alpha,
            accuracy_power,
        )

    def sweep(self, belief: Belief, counts: Counts, values_are_zero: bool) -> tuple[float, float]:
        """Back up every state, and give the least and the greatest rise."""
        n_states, n_actions = self.rewards.shape
        least, most = np.inf, -np.inf
        for state in range(n_states):
            best = FORBIDDEN
            for action in range(n_actions):
                value = self.rewards[state, action]
                if value != FORBIDDEN and not values_are_zero:
                    pair = state * n_actions + action
                    value += self.alpha * belief.next_value(counts, pair, self.ranking)
                self.action_values[state, action] = value
                best = max(best, value)
            rise = best - self.alpha * self.ranking.values[state]
            self.backed_up[state] = self.ranking.values[state] + rise
            least, most = min(least, rise), max(most, rise)
        return least, most


@compiled_apart
def plan(planner: Any, belief: Belief, counts: Counts, outlook: Outlook, random: Random) -> None:
    """`planner` is a `Planner`, or a part with its fields and a `sweep` of its own."""
    n_states, n_actions = planner.rewards.shape
    values, outcome = planner.ranking.values, planner.outcome[0]
    for state in range(len(values)):
        values[state] = 0.0
    for state in range(n_states):
        for action in range(n_actions):
            if planner.rewards[state, action] != FORBIDDEN:
                pair = state * n_actions + action
                planner.rewards[state, action] = belief.prepare(counts, pair, outlook, random)
    accuracy = outlook.clock**-planner.accuracy_power
    outcome["plans"] += 1
    for sweep in range(MAX_SWEEPS):
        least, most = planner.sweep(belief, counts, sweep == 0)
        outcome["sweeps"] += 1
        outcome["gain"] = (least + most) / 2
        if most - least <= accuracy:
            return
        for state in range(len(values)):
            values[state] = planner.backed_up[state] - planner.backed_up[0]
        planner.ranking.update()
    outcome["unconverged"] += 1
