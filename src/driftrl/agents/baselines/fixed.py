"""A policy that never learns."""

from typing import NamedTuple

from driftrl.agents.contract.choice import best_allowed
from driftrl.core.arrays import Bools, Floats
from driftrl.jit.compile import part
from driftrl.jit.random import Random


@part
class Fixed(NamedTuple):
    """Plays the allowed action that it prefers, and draws among equals."""

    action_values: Floats
    random: Random

    def act(self, state: int, allowed: Bools) -> int:
        return best_allowed(self.action_values[state], allowed, self.random)

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        pass

    def advance(self, steps: int) -> None:
        pass

    def is_full(self) -> bool:
        return False

    def rate(self, state: int, values: Floats) -> None:
        for action in range(len(values)):
            values[action] = self.action_values[state, action]
