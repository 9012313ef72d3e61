"""ScOpt: value iteration under a bound c on the span (Fruit, Pirotta, Lazaric and Ortner 2018).

A sweep applies (Tv)(s) = min((Lv)(s), min Lv + c). Every action also has a twin that pays nothing.
Where the bound bites, the policy mixes the best action with the worst twin so as to earn (Tv)(s).
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.contract.task import Task
from driftrl.agents.ucrl.belief.contract import Belief
from driftrl.agents.ucrl.maxima.ranking import Ranking
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.agents.ucrl.planning.evi import FORBIDDEN, Planner
from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import part


@part
class TruncatedPlanner(NamedTuple):
    """Its first fields are those of a `Planner`, whose α is 1 here."""

    rewards: Floats
    action_values: Floats
    backed_up: Floats
    ranking: Ranking
    outcome: Records
    alpha: float
    accuracy_power: float
    detours: Records  # per state: the worst twin, its value, and the chance of playing it
    span: float

    @staticmethod
    def new(task: Task, span: float) -> "TruncatedPlanner":
        detours = records(task.n_states, action=np.int64, value=np.float64, chance=np.float64)
        return TruncatedPlanner(*Planner.new(task, 1.0, 0.5), detours, span)

    def sweep(self, belief: Belief, counts: Counts, values_are_zero: bool) -> tuple[float, float]:
        n_states, n_actions = self.rewards.shape
        cap = np.inf
        for state in range(n_states):
            best, detour = FORBIDDEN, self.detours[state]
            detour["value"] = np.inf
            for action in range(n_actions):
                if self.rewards[state, action] == FORBIDDEN:
                    continue
                onward = belief.next_value(counts, state * n_actions + action, self.ranking)
                self.action_values[state, action] = self.rewards[state, action] + onward
                best = max(best, self.action_values[state, action])
                if onward < detour["value"]:
                    detour["action"], detour["value"] = action, onward
            self.backed_up[state], cap = best, min(cap, best + self.span)
        least, most = np.inf, -np.inf
        for state in range(n_states):
            best, detour = self.backed_up[state], self.detours[state]
            detour["chance"] = (best - cap) / (best - detour["value"]) if best > cap else 0.0
            self.backed_up[state] = min(best, cap)
            rise = self.backed_up[state] - self.ranking.values[state]
            least, most = min(least, rise), max(most, rise)
        return least, most
