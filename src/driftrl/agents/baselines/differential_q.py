"""Differential Q-learning (Wan, Naik and Sutton 2021), with ε-greedy actions.

With the error δ = r − g + max Q(s′,·) − Q(s,a), Q(s,a) moves by α·δ and the gain g by η·α·δ.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.contract.choice import nearly_greedy
from driftrl.agents.contract.task import Task
from driftrl.core.arrays import Bools, Floats
from driftrl.jit.compile import part
from driftrl.jit.random import Random

# Large steps can diverge. Errors are cut off here, so that values stay finite and can be compared.
LARGEST_ERROR = 1e12


@part
class DifferentialQLearner(NamedTuple):
    action_values: Floats  # minus infinity where the action is forbidden
    gain: Floats  # one number
    random: Random
    epsilon: float
    step_size: float
    eta: float

    @staticmethod
    def new(task: Task, epsilon: float, step_size: float, eta: float) -> "DifferentialQLearner":
        values = np.where(task.allowed, 0.0, -np.inf)
        return DifferentialQLearner(values, np.zeros(1), task.new_random(), epsilon, step_size, eta)

    def act(self, state: int, allowed: Bools) -> int:
        return nearly_greedy(self.action_values[state], allowed, self.epsilon, self.random)

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        values = self.action_values
        error = reward - self.gain[0] + values[next_state].max() - values[state, action]
        step = self.step_size * max(-LARGEST_ERROR, min(LARGEST_ERROR, error))
        values[state, action] += step
        self.gain[0] += self.eta * step

    def advance(self, steps: int) -> None:
        pass

    def is_full(self) -> bool:
        return False

    def rate(self, state: int, values: Floats) -> None:
        for action in range(len(values)):
            values[action] = self.action_values[state, action]

    def gain_from(self, state: int) -> float:
        return float(self.gain[0])

    def details(self, reward_range: tuple[float, float]) -> dict[str, Floats]:
        return {"action_values": (reward_range[1] - reward_range[0]) * self.action_values}
