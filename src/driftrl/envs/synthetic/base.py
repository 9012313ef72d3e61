"""What the synthetic families share: sizes, noise, and ways to draw a model."""

from abc import abstractmethod
from typing import ClassVar, Self

import numpy as np
from pydantic import PositiveInt, model_validator

from driftrl.core.arrays import Floats, Ints
from driftrl.core.limits import check_sizes
from driftrl.envs.environment import Environment, Noise
from driftrl.envs.family import Family
from driftrl.envs.path import Path
from driftrl.mdp.model import MDP


class Synthetic(Family):
    """Rewards in [0, 1], and every action allowed."""

    varies_with_seed: ClassVar[bool] = True
    noise: Noise = "bernoulli"

    @abstractmethod
    def sizes(self) -> tuple[int, int, int]:
        """States, actions and the most successors of a pair."""

    @abstractmethod
    def path(self, horizon: int, seed: int) -> Path: ...

    def build(self, name: str) -> Environment:
        check_sizes(*self.sizes())
        return Environment.generated(
            name=name,
            allowed=np.ones(self.sizes()[:2], np.bool_),
            reward_range=(0.0, 1.0),
            noise=self.noise,
            start_state=self.start_state,
            make_path=self.path,
            varies_with_seed=self.varies_with_seed,
            period=getattr(self, "period", None),
        )


class RandomModels(Synthetic):
    """Families whose rows are Dirichlet(1) weights on a set of successors."""

    n_states: PositiveInt
    n_actions: PositiveInt = 3
    successors: PositiveInt | None = None

    @model_validator(mode="after")
    def _successors_exist(self) -> Self:
        if "successors" in self.model_fields_set and (self.successors or 0) > self.n_states:
            raise ValueError(f"successors={self.successors} exceeds n_states={self.n_states}")
        return self

    def sizes(self) -> tuple[int, int, int]:
        return self.n_states, self.n_actions, min(self.successors or self.n_states, self.n_states)

    def band(self) -> Ints:
        """For each pair, G states from s − ⌊G/2⌋ onwards, cyclically."""
        n_states, n_actions, width = self.sizes()
        state = np.repeat(np.arange(n_states), n_actions)
        return (state[:, None] - width // 2 + np.arange(width)) % n_states

    def scattered(self, random: np.random.Generator) -> Ints:
        """For each pair, G distinct random states. A hidden cycle keeps the model communicating."""
        n_states, n_actions, width = self.sizes()
        n_pairs = n_states * n_actions
        offsets = np.sort(random.integers(n_states - width + 1, size=(n_pairs, width)))
        offsets += np.arange(width) - offsets[:, :1]
        anchor = random.integers(n_states, size=(n_states, n_actions))
        cycle = random.permutation(n_states)
        anchor[cycle, random.integers(n_actions, size=n_states)] = np.roll(cycle, -1)
        return (anchor.reshape(-1, 1) + offsets) % n_states

    def draw_rows(self, random: np.random.Generator) -> Floats:
        n_states, n_actions, width = self.sizes()
        return random.dirichlet(np.ones(width), n_states * n_actions)

    def draw_rewards(self, random: np.random.Generator) -> Floats:
        return random.random(self.n_states * self.n_actions)

    def model_on(self, successors: Ints, rows: Floats, rewards: Floats) -> MDP:
        return MDP.from_outcomes(
            *np.divmod(np.arange(len(rewards))[:, None], self.n_actions),
            successors,
            rows,
            rewards[:, None],
            n_states=self.n_states,
            n_actions=self.n_actions,
        )
