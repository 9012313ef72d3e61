"""The entries from a live agent into its compiled learner."""

from typing import Any

from driftrl.agents.contract.learner import Learner, to_unit
from driftrl.core.arrays import Bools, Floats, Records
from driftrl.jit.compile import kernel


@kernel
def act(learner: Learner, state: int, allowed: Bools) -> int:
    return learner.act(state, allowed)


@kernel
def observe(learner: Learner, state: int, action: int, reward: float, next_state: int) -> bool:
    """False, with nothing done, if the learner needs more room."""
    if learner.is_full():
        return False
    learner.observe(state, action, reward, next_state)
    return True


@kernel
def advance(learner: Learner, steps: int) -> None:
    learner.advance(steps)


@kernel
def rate(learner: Any, state: int, values: Floats) -> None:
    learner.rate(state, values)


@kernel
def replay(learner: Learner, experience: Records, reward_range: tuple[float, float]) -> int:
    """A row's `gap` is the unobserved time before it. Return how many rows there was room for."""
    for index in range(len(experience)):
        if learner.is_full():
            return index
        row = experience[index]
        if row["gap"]:
            learner.advance(row["gap"])
        reward = to_unit(row["reward"], reward_range)
        learner.observe(row["state"], row["action"], reward, row["next_state"])
    return len(experience)
