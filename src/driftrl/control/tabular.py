"""With no step function and no outside readings, `adaptive` acts, on the nearest levels."""

from typing import Any, NamedTuple

import numpy as np

from driftrl.agents.contract.task import Task
from driftrl.agents.recipes.registry import RECIPES
from driftrl.control.choices import Action, Choices, Veto
from driftrl.control.contracts import Question
from driftrl.control.dynamics.experience import Experience
from driftrl.control.dynamics.student import MOST_BETWEEN_CHECKS
from driftrl.core.arrays import Floats
from driftrl.core.errors import InputError
from driftrl.live.agent import progress_of, restore_progress
from driftrl.live.factory import make_agent
from driftrl.systems.grid import Grid

_AGENT = "adaptive"


class NoPlan(NamedTuple):
    action: Floats
    memory: None = None

    def act(self, lead: int, states: Floats, given: Floats) -> Floats:
        raise InputError("with no step function and no outside readings, there is no plan to show")


class Tabular:
    def __init__(self, grid: Grid, experience: Experience, seed: int) -> None:
        self._grid = grid
        self._experience = experience
        self._seed = seed
        self._allowed = grid.allowed()
        self._start()

    def plan(self, question: Question) -> NoPlan:
        return NoPlan(self._grid.actions[0])

    def choose(
        self,
        state: list[float],
        readings: dict[str, Any],
        veto: Veto | None,
        reach: Floats | None,
        choices: Choices,
        is_final: bool,
    ) -> Action | None:
        number, allowed = self._state(state), np.ones(len(choices.actions), np.bool_)
        if veto or choices.system.allowed:
            allowed = np.array([choices.permits(each, readings, veto) for each in choices.actions])
        if reach is not None and (allowed & (reach == 0)).any():
            allowed &= reach == 0
        # Between levels, what is allowed may differ from what is at the nearest.
        if not (allowed & self._allowed[number]).any():
            return choices.actions[allowed.argmax()] if allowed.any() else None
        return choices.actions[int(self.agent.act(number, allowed, explore=is_final))]

    def add(self, step: list[float]) -> None:
        self._experience.steps.append(step)
        self._learn(step)
        if len(self._experience.steps) >= MOST_BETWEEN_CHECKS:
            self._experience.gather()

    def replay(self) -> None:
        self._experience.gather()
        self._start()
        for step in self._experience.rows[:, :-1].tolist():
            self._learn(step)

    def stored(self) -> dict[str, Any]:
        return {"version": RECIPES[_AGENT].version(), **progress_of(self.agent)}

    def restore(self, stored: dict[str, Any] | None) -> None:
        if not stored or stored["version"] != RECIPES[_AGENT].version():
            self.replay()
            return
        task = Task(_AGENT, self._allowed, self.agent.reward_range, self._seed)
        restore_progress(self.agent, stored, task)

    def _learn(self, step: list[float]) -> None:
        experience = self._experience
        state, after = self._state(step[: experience.action.start]), step[experience.reward + 1 :]
        action = int(self._grid.nearest_action(np.array(step[experience.action])[:, None])[0])
        if self._allowed[state, action] and not np.isnan(sum(after)):
            self.agent.observe(state, action, step[experience.reward], self._state(after))

    def _start(self) -> None:
        self.agent = make_agent(
            _AGENT, *self._allowed.shape, seed=self._seed, allowed=self._allowed
        )

    def _state(self, state: list[float]) -> int:
        return int(self._grid.nearest_state(np.array(state)[:, None])[0])
