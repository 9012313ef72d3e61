"""Discounted Q-learning with a constant step size and ε-greedy actions."""

from typing import NamedTuple

from driftrl.agents.contract.choice import nearly_greedy
from driftrl.core.arrays import Bools, Floats
from driftrl.jit.compile import part
from driftrl.jit.random import Random


@part
class QLearner(NamedTuple):
    action_values: Floats  # minus infinity where the action is forbidden
    random: Random
    epsilon: float
    step_size: float
    discount: float

    def act(self, state: int, allowed: Bools) -> int:
        return nearly_greedy(self.action_values[state], allowed, self.epsilon, self.random)

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        values = self.action_values
        best = values[next_state, 0]
        for next_action in range(1, values.shape[1]):
            best = max(best, values[next_state, next_action])
        error = reward + self.discount * best - values[state, action]
        values[state, action] += self.step_size * error

    def advance(self, steps: int) -> None:
        pass

    def is_full(self) -> bool:
        return False

    def rate(self, state: int, values: Floats) -> None:
        for action in range(len(values)):
            values[action] = self.action_values[state, action]

    def gain_from(self, state: int) -> float:
        return (1 - self.discount) * self.action_values[state].max()

    def details(self, reward_range: tuple[float, float]) -> dict[str, Floats]:
        low, high = reward_range
        return {"action_values": low / (1 - self.discount) + (high - low) * self.action_values}
