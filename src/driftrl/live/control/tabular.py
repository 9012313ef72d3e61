"""With no step function and no outside readings, `adaptive` acts, on the nearest levels."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from driftrl.agents.contract.task import Task
from driftrl.agents.forecast.mechanics.experience import Experience, Step
from driftrl.agents.recipes.registry import RECIPES
from driftrl.core.arrays import Bools
from driftrl.live.factory import make_agent
from driftrl.live.snapshot import learner_from, snapshot_of

_AGENT = "adaptive"
_MARGIN = 0.25  # of the range of the rewards so far


class Tabular:
    """The agent needs a reward range, so a reward beyond it starts one that replays the past."""

    def __init__(self, experience: Experience, seed: int) -> None:
        self.system, self._experience, self._seed = experience.system, experience, seed
        self._allowed = self.system.allowed_at(())
        self._start(0.0, 1.0)

    def choose(self, position: list[float], allowed: Bools) -> int:
        state = self._nearest(position)
        # Between levels, what is allowed may differ from what is at the nearest.
        if not (allowed & self._allowed[state]).any():
            return int(allowed.argmax())
        return int(self.agent.act(state, allowed))

    def learn(self, step: Step) -> None:
        """`step` must be in the experience already."""
        low, high = self.agent.reward_range
        if low <= step[2] <= high and self.agent.steps:
            self._observe(step)
        else:
            self.replay()

    def replay(self) -> None:
        self._experience.gather()
        rows = self._experience.rows
        if len(rewards := rows[:, self._experience.reward]):
            margin = _MARGIN * np.ptp(rewards) or 1e-6 * abs(rewards[0]) or 1e-6
            self._start(rewards.min() - margin, rewards.max() + margin)
            for step in self._experience.steps_of(rows):
                self._observe(step)

    def stored(self) -> dict[str, Any]:
        return {
            "version": RECIPES[_AGENT].version(),
            "reward_range": self.agent.reward_range,
            "steps": self.agent.steps,
            "learner": snapshot_of(self.agent._learner),
        }

    def restore(self, stored: dict[str, Any] | None) -> None:
        if not stored or stored["version"] != RECIPES[_AGENT].version():
            return self.replay()
        self._start(*stored["reward_range"])
        task = Task(_AGENT, self._allowed, self.agent.reward_range, self._seed)
        self.agent._learner = learner_from(stored["learner"], task)
        self.agent.steps = int(stored["steps"])
        return None

    def _start(self, low: float, high: float) -> None:
        self.agent = make_agent(
            _AGENT,
            *self._allowed.shape,
            seed=self._seed,
            reward_range=(low, high),
            allowed=self._allowed,
        )

    def _observe(self, step: Step) -> None:
        before, action, reward, after = step
        state = self._state(before)
        if self._allowed[state, action] and self.system.state.keys() <= after.keys():
            self.agent.observe(state, action, reward, self._state(after))

    def _state(self, readings: Mapping[str, Any]) -> int:
        return self._nearest([each.position(readings[each.name]) for each in self.system.levels])

    def _nearest(self, position: list[float]) -> int:
        return int(np.rint(position) @ self.system.strides)
