"""The entries from a live agent into its learner."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from driftrl.agents.contract.learner import Learner, to_unit
from driftrl.agents.contract.offers import Rates
from driftrl.agents.contract.python import PythonLearner
from driftrl.core.arrays import Bools, Floats, Records
from driftrl.jit.compile import Kernel

P = ParamSpec("P")
R = TypeVar("R")


class _Entry(Kernel[P, R]):
    """Compiled for a part, and run as it stands for a plain Python agent."""

    def bind(self, *args: P.args, **kwargs: P.kwargs) -> Callable[P, R]:
        if isinstance(args[0], PythonLearner):
            return self._function
        return super().bind(*args, **kwargs)


@_Entry
def act(learner: Learner, state: int, allowed: Bools) -> int:
    return learner.act(state, allowed)


@_Entry
def observe(learner: Learner, state: int, action: int, reward: float, next_state: int) -> bool:
    """False, with nothing done, if the learner needs more room."""
    if learner.is_full():
        return False
    learner.observe(state, action, reward, next_state)
    return True


@_Entry
def advance(learner: Learner, steps: int) -> None:
    learner.advance(steps)


@_Entry
def rate(learner: Rates, state: int, values: Floats) -> None:
    learner.rate(state, values)


@_Entry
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
