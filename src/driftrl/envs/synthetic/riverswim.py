"""RiverSwim, with the probabilities of Bourel, Maillard and Talebi (2020).

Action 0 drifts downstream for certain, and pays a little on the near bank. Action 1 swims
upstream, and pays 1 on the far bank.
"""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from driftrl.envs.path import Path
from driftrl.envs.scheduled import Listed, ScheduledPath, even_schedule
from driftrl.envs.synthetic.base import Synthetic
from driftrl.envs.synthetic.switching import ChangeCount
from driftrl.mdp.model import MDP


class RiverSwim(Synthetic):
    """A chain with its prize far upstream. Each change mirrors the states."""

    varies_with_seed: ClassVar[bool] = False
    n_states: Annotated[int, Field(ge=2)] = 6
    changes: ChangeCount = 0
    left_reward: Annotated[float, Field(ge=0, le=1)] = 0.05

    def sizes(self) -> tuple[int, int, int]:
        return self.n_states, 2, 3

    def path(self, horizon: int, seed: int) -> Path:
        first_steps, segment = even_schedule(self.changes, horizon)
        return ScheduledPath(self._model, 2, Listed(first_steps, segment % 2), horizon)

    def _model(self, mirrored: int) -> MDP:
        last = self.n_states - 1
        state = np.arange(self.n_states)[:, None, None]
        next_state = np.clip(state + np.array([-1, 0, 1]), 0, last)
        probability = np.tile([[1.0, 0.0, 0.0], [0.05, 0.6, 0.35]], (self.n_states, 1, 1))
        probability[0, 1], probability[last, 1] = (0.0, 0.4, 0.6), (0.4, 0.6, 0.0)
        reward = np.zeros((self.n_states, 2, 1))
        reward[0, 0], reward[last, 1] = self.left_reward, 1.0
        if mirrored:
            state, next_state = last - state, last - next_state
        action = np.arange(2)[:, None]
        return MDP.from_outcomes(
            state, action, next_state, probability, reward, n_states=self.n_states, n_actions=2
        )
