"""Differences between actions that are small beside something else."""

import numpy as np
from pydantic import PositiveInt

from driftrl.core.arrays import Floats
from driftrl.core.seeds import Stream, generator
from driftrl.envs.environment import Environment, Noise
from driftrl.envs.path import Path
from driftrl.envs.scheduled import Held, Listed, ScheduledPath, even_schedule
from driftrl.envs.synthetic.base import RandomModels
from driftrl.mdp.model import MDP

_SPIKE_STEP = 1000
_TIDE_LEVELS, _TIDE_STAY = 21, 25


class Plain(RandomModels):
    """States are drawn uniformly. In each, one action pays 0.6 and the others 0.4, all ± 0.1."""

    noise: Noise = "none"

    def model_paying(self, seed: int, scale: float = 1.0, shift: float = 0.0) -> MDP:
        random, shape = generator(seed, Stream.PATH, 0), (self.n_states, self.n_actions, 1)
        state, action, next_state = np.ogrid[: self.n_states, : self.n_actions, : self.n_states]
        best = random.integers(self.n_actions, size=(self.n_states, 1, 1))
        spread: Floats = np.linspace(-0.1, 0.1, self.n_states) * (self.n_states > 1)
        pays = 0.4 + 0.2 * (action == best) + random.permuted(np.tile(spread, shape), axis=2)
        return MDP.from_outcomes(
            state,
            action,
            next_state,
            1 / self.n_states,
            shift + scale * pays,
            n_states=self.n_states,
            n_actions=self.n_actions,
        )


class Loose(Plain):
    """The declared range of rewards is far wider than the rewards."""

    n_states: PositiveInt = 20
    n_actions: PositiveInt = 5
    top: PositiveInt = 1000

    def build(self, name: str) -> Environment:
        environment = super().build(name)
        environment.reward_range = 0.0, float(self.top)
        return environment

    def path(self, horizon: int, seed: int) -> Path:
        model = self.model_paying(seed)
        return ScheduledPath(lambda _: model, 1, even_schedule(0, horizon), horizon)


class Spike(Loose):
    """At step 1,000, and never again, every action pays the top of a very wide range."""

    n_states: PositiveInt = 4
    n_actions: PositiveInt = 3
    top: PositiveInt = 10_000

    def path(self, horizon: int, seed: int) -> Path:
        models = self.model_paying(seed), self.model_paying(seed, 0.0, self.top)
        schedule = Listed(np.array([0, _SPIKE_STEP, _SPIKE_STEP + 1]), np.array([0, 1, 0]))
        return ScheduledPath(models.__getitem__, 2, schedule, horizon)


class Tide(Plain):
    """All rewards wander together, by far more than they differ. The best actions never change."""

    n_states: PositiveInt = 8

    def path(self, horizon: int, seed: int) -> Path:
        moves = generator(seed, Stream.PATH, 1).integers(-1, 2, horizon // _TIDE_STAY + 1)
        highest = _TIDE_LEVELS - 1
        levels = abs(np.cumsum(moves) % (2 * highest) - highest)
        return ScheduledPath(
            lambda level: self.model_paying(seed, 0.25, 0.8 * level / highest),
            _TIDE_LEVELS,
            Held(_TIDE_STAY, levels.__getitem__),
            horizon,
        )
