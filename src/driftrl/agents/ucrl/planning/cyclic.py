"""Extended value iteration on (phase, state), where each phase leads only to the next.

One sweep is backward induction round the whole cycle, M = L_0·L_1·…·L_{P−1}, followed by
v ← α·Mv + (1 − α)·v on the values of phase 0. (Mv − v)/P brackets the gain, as Lv − v does in
`evi`. Backing up all phases at once would instead need sweeps of the order of P².
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.contract.task import Task
from driftrl.agents.ucrl.belief.contract import Belief
from driftrl.agents.ucrl.maxima.ranking import Ranking
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.agents.ucrl.planning.evi import FORBIDDEN, Planner
from driftrl.core.arrays import Floats, Records
from driftrl.jit.compile import part


@part
class CyclicPlanner(NamedTuple):
    """A `Planner` whose tables have a row for each phase·S + state. `ranking` is phase 0's."""

    rewards: Floats
    action_values: Floats
    backed_up: Floats
    ranking: Ranking
    outcome: Records
    alpha: float
    accuracy_power: float
    ahead: Ranking  # the values of the phase after the one being backed up

    @staticmethod
    def new(task: Task, period: int, alpha: float) -> "CyclicPlanner":
        one_phase = Planner.new(task, alpha, accuracy_power=0.5)
        rewards = np.tile(one_phase.rewards, (period, 1))
        all_phases = one_phase._replace(rewards=rewards, action_values=rewards.copy())
        return CyclicPlanner(*all_phases, Ranking.new(task.n_states))

    def sweep(self, belief: Belief, counts: Counts, values_are_zero: bool) -> tuple[float, float]:
        n_states, n_actions = len(self.backed_up), self.rewards.shape[1]
        period, removed = len(self.rewards) // n_states, 0.0
        for state in range(n_states):
            self.backed_up[state] = self.ranking.values[state]
        for phase in range(period - 1, -1, -1):
            # Left to grow round the cycle, values would get rounding errors that break ties.
            for state in range(n_states):
                self.ahead.values[state] = self.backed_up[state] - self.backed_up[0]
            removed += self.backed_up[0]
            self.ahead.update()
            for state in range(n_states):
                row, best = phase * n_states + state, FORBIDDEN
                for action in range(n_actions):
                    value = self.rewards[row, action]
                    if value != FORBIDDEN:
                        value += belief.next_value(counts, row * n_actions + action, self.ahead)
                    self.action_values[row, action] = value
                    best = max(best, value)
                self.backed_up[state] = best
        least, most = np.inf, -np.inf
        for state in range(n_states):
            rise = self.backed_up[state] - self.ranking.values[state]
            self.backed_up[state] = self.ranking.values[state] + self.alpha * rise
            least, most = min(least, rise), max(most, rise)
        return (least + removed) / period, (most + removed) / period
