"""The live agent around a user's plain Python class."""

import os
from typing import Any

import numpy as np

from driftrl.core.arrays import Bools, Records
from driftrl.core.errors import UnsupportedError
from driftrl.live.agent import Agent


class PythonAgent(Agent):
    """Checks each call as any `Agent` does, then hands it on."""

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        raise UnsupportedError(f"{self.name} is a Python object, and agent files hold no pickles")

    @property
    def _learner_range(self) -> tuple[float, float]:
        return 0.0, 1.0

    def _act(self, learner: Any, state: int, mask: Bools, **options: Any) -> int:
        if not np.array_equal(mask, self._allowed[state]):
            options["allowed"] = mask.copy()
        return learner.act(state, mask, **options)

    def _guess(self, state: int, mask: Bools) -> int:
        return self._act(self._learner, state, mask, explore=False)

    def _observe(self, learner: Any, *step: Any) -> bool:
        learner.agent.observe(*step)
        return True

    def _advance(self, steps: int) -> None:
        self._learner.advance(steps)

    def _replay(self, experience: Records, origin: int) -> None:
        self.steps += origin
        columns = ["gap", "state", "action", "reward", "next_state"]
        for gap, state, action, reward, next_state in experience[columns].tolist():
            self.advance(gap)
            state, next_state = self.states.label(state), self.states.label(next_state)
            self.observe(state, self.actions.label(action), reward, next_state)
