"""The live agent: checks each call, then runs the same learner as the simulation."""

from functools import cached_property
from typing import Any

from driftrl.agents.learner import Learner, to_unit, with_room
from driftrl.agents.task import Task
from driftrl.core.arrays import Bools
from driftrl.core.errors import InputError
from driftrl.core.limits import whole_number
from driftrl.jit.compile import kernel


class Agent:
    """Made by `make_agent`. A call that raises leaves the agent as it was."""

    def __init__(self, task: Task, learner: Learner) -> None:
        self.name = task.agent_name
        self.n_states, self.n_actions = task.n_states, task.n_actions
        self.reward_range = task.reward_range
        self.told = task.told
        self._allowed = task.allowed
        self._learner = learner

    def act(self, state: int) -> int:
        state = whole_number("state", state, 0, self.n_states - 1)
        return int(self._act(self._learner, state, self._allowed[state]))

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        """Learn from one step. The action need not be the one that `act` proposed."""
        state = whole_number("state", state, 0, self.n_states - 1)
        action = whole_number("action", action, 0, self.n_actions - 1)
        next_state = whole_number("next_state", next_state, 0, self.n_states - 1)
        if not self._allowed[state, action]:
            raise InputError(f"action {action} is forbidden in state {state}")
        if not self.reward_range[0] <= reward <= self.reward_range[1]:
            raise InputError(f"reward {reward} is outside reward_range {self.reward_range}")
        scaled = to_unit(float(reward), self.reward_range)
        if self._observe(self._learner, state, action, scaled, next_state):
            self._learner = with_room(self._learner)

    @cached_property
    def _act(self) -> Any:
        return _act.bind(self._learner, 0, self._allowed[0])

    @cached_property
    def _observe(self) -> Any:
        return _observe.bind(self._learner, 0, 0, 0.0, 0)


@kernel
def _act(learner: Learner, state: int, allowed: Bools) -> int:
    return learner.act(state, allowed)


@kernel
def _observe(learner: Learner, state: int, action: int, reward: float, next_state: int) -> bool:
    learner.observe(state, action, reward, next_state)
    return learner.is_full()
