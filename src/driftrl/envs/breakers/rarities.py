"""Events that are rare, and matter more than all the common ones."""

from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from driftrl.core.arrays import Floats
from driftrl.envs.environment import Noise
from driftrl.envs.path import Path
from driftrl.envs.scheduled import Held, ScheduledPath, even_schedule
from driftrl.envs.synthetic.base import Synthetic
from driftrl.mdp.model import MDP


def bandit(means: Floats) -> MDP:
    return MDP(np.ones((1, len(means), 1)), means[None])


class Pit(Synthetic):
    """The action that pays best sometimes leads to a long spell of nothing, as the others vary."""

    varies_with_seed: ClassVar[bool] = False
    n_states: Annotated[int, Field(ge=2)] = 2
    stay: PositiveInt = 2000

    def sizes(self) -> tuple[int, int, int]:
        return self.n_states, 3, 2

    def path(self, horizon: int, seed: int) -> Path:
        # The last state is the pit, and the others form a ring.
        pit = self.n_states - 1
        state, action = np.arange(self.n_states)[:, None, None], np.arange(3)[:, None]
        falls = np.where(state == pit, 0.99, 0.02 * (action == 2))

        def model_at(turn: int) -> MDP:
            varying = np.where((state + turn) % 2, 0.7, 0.3)
            pays = np.where(action == 0, varying, np.where(action == 1, 0.5, 0.9))
            return MDP.from_outcomes(
                state,
                action,
                np.where([True, False], pit, (state + 1) % pit),
                np.where([True, False], falls, 1 - falls),
                pays * (state != pit),
                n_states=self.n_states,
                n_actions=3,
            )

        return ScheduledPath(model_at, 2, Held(self.stay, lambda turns: turns % 2), horizon)


class Rare(Synthetic):
    """Four actions that seldom pay. The best and the worst trade places halfway through."""

    varies_with_seed: ClassVar[bool] = False

    def sizes(self) -> tuple[int, int, int]:
        return 1, 4, 1

    def path(self, horizon: int, seed: int) -> Path:
        means = np.array([[0.02, 0.01, 0.005, 0.005], [0.005, 0.01, 0.005, 0.02]])
        return ScheduledPath(
            lambda half: bandit(means[half]), 2, even_schedule(1, horizon), horizon
        )


class Jackpot(Synthetic):
    """One action pays for certain. A rare prize makes one better, and a rare fine one worse."""

    varies_with_seed: ClassVar[bool] = False
    noise: Noise = "none"

    def sizes(self) -> tuple[int, int, int]:
        return 2, 3, 2

    def path(self, horizon: int, seed: int) -> Path:
        # The two states are alike, and state 1 only marks that the rare event has happened.
        model = MDP.from_outcomes(
            np.arange(2)[:, None, None],
            np.arange(3)[:, None],
            np.arange(2),
            np.array([0.98, 0.02]),
            np.array([[0.502, 0.502], [0.497, 1.0], [0.507, 0.0]]),
            n_states=2,
            n_actions=3,
        )
        return ScheduledPath(lambda _: model, 1, even_schedule(0, horizon), horizon)
