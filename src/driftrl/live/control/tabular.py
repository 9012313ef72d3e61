"""With no step function and no outside readings, `adaptive` acts, on the nearest levels."""

from collections.abc import Mapping
from typing import Any

from driftrl.agents.contract.task import Task
from driftrl.agents.forecast.mechanics.experience import Experience, Step
from driftrl.agents.recipes.registry import RECIPES
from driftrl.core.arrays import Bools
from driftrl.live.factory import make_agent
from driftrl.live.snapshot import learner_from, snapshot_of

_AGENT = "adaptive"


class Tabular:
    def __init__(self, experience: Experience, seed: int) -> None:
        self.system, self._experience, self._seed = experience.system, experience, seed
        self._allowed = self.system.allowed_at(())
        self._start()

    def choose(self, position: list[float], allowed: Bools) -> int:
        state = self.system.nearest_state(position)
        # Between levels, what is allowed may differ from what is at the nearest.
        if not (allowed & self._allowed[state]).any():
            return int(allowed.argmax())
        return int(self.agent.act(state, allowed))

    def learn(self, step: Step) -> None:
        before, action, reward, after = step
        state = self._state(before)
        if self._allowed[state, action] and self.system.state.keys() <= after.keys():
            self.agent.observe(state, action, reward, self._state(after))

    def replay(self) -> None:
        self._experience.gather()
        self._start()
        for step in self._experience.steps_of(self._experience.rows):
            self.learn(step)

    def stored(self) -> dict[str, Any]:
        return {
            "version": RECIPES[_AGENT].version(),
            "steps": self.agent.steps,
            "learner": snapshot_of(self.agent._learner),
        }

    def restore(self, stored: dict[str, Any] | None) -> None:
        if not stored or stored["version"] != RECIPES[_AGENT].version():
            self.replay()
            return
        task = Task(_AGENT, self._allowed, self.agent.reward_range, self._seed)
        self.agent._learner = learner_from(stored["learner"], task)
        self.agent.steps = int(stored["steps"])

    def _start(self) -> None:
        sizes = self._allowed.shape
        self.agent = make_agent(_AGENT, *sizes, seed=self._seed, allowed=self._allowed)

    def _state(self, readings: Mapping[str, Any]) -> int:
        levels = self.system.levels
        return self.system.nearest_state(each.position(readings[each.name]) for each in levels)
