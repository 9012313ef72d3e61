"""Switches that are hard to notice, or hard to keep up with."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from driftrl.core.arrays import Floats
from driftrl.core.seeds import Stream, generator
from driftrl.envs.environment import Noise
from driftrl.envs.path import Path
from driftrl.envs.scheduled import Held, Listed, ScheduledPath, even_schedule
from driftrl.envs.synthetic.base import RandomModels
from driftrl.envs.synthetic.switching import ChangeCount, Switching
from driftrl.mdp.model import MDP


class Sleeper(RandomModels):
    """In every state the worst action silently becomes the best, halfway through."""

    n_states: PositiveInt = 5

    def path(self, horizon: int, seed: int) -> Path:
        random = generator(seed, Stream.PATH, 0)
        successors, rows = self.scattered(random), self.draw_rows(random)
        before = 0.4 + 0.2 * self.draw_rewards(random)
        after = before.copy()
        sleepers = np.arange(self.n_states) * self.n_actions
        sleepers += random.integers(self.n_actions, size=self.n_states)
        before[sleepers], after[sleepers] = 0.1, 0.95
        models = [self.model_on(successors, rows, rewards) for rewards in (before, after)]
        return ScheduledPath(models.__getitem__, 2, even_schedule(1, horizon), horizon)


class Rewiring(Switching):
    """A few states pay, always the same, but every pair's successors are drawn afresh."""

    n_states: PositiveInt = 20
    successors: PositiveInt | None = 2

    def rewards_of(self, random: np.random.Generator, seed: int) -> Floats:
        by_state = generator(seed, Stream.PATH, 0, 0).random(self.n_states) ** 4
        return np.repeat(by_state, self.n_actions)


class Faint(Switching):
    """Switching, with every reward squeezed into a sliver of the declared range."""

    noise: Noise = "none"
    width: Annotated[float, Field(gt=0, le=0.8)] = 0.01

    def rewards_of(self, random: np.random.Generator, seed: int) -> Floats:
        return 0.2 + self.width * self.draw_rewards(random)


class Flicker(RandomModels):
    """Two models take turns, faster than either can be learned from scratch."""

    n_states: PositiveInt = 5
    stay: PositiveInt = 300

    def path(self, horizon: int, seed: int) -> Path:
        pair = Switching(
            n_states=self.n_states, n_actions=self.n_actions, successors=self.successors
        )
        schedule = Held(self.stay, lambda turns: turns % 2)
        return ScheduledPath(lambda index: pair.model(index, seed), 2, schedule, horizon)


class Regimes(RandomModels):
    """Three models come and go at random times, so no clock predicts them."""

    n_states: PositiveInt = 8
    stay: PositiveInt = 1500

    def path(self, horizon: int, seed: int) -> Path:
        models = Switching(
            n_states=self.n_states, n_actions=self.n_actions, successors=self.successors
        )
        random = generator(seed, Stream.PATH, 0, 0)
        starts = np.union1d(0, random.integers(horizon, size=horizon // self.stay))
        schedule = Listed(starts, np.cumsum(random.integers(1, 3, len(starts))) % 3)
        return ScheduledPath(lambda index: models.model(index, seed), 3, schedule, horizon)


class Crowd(Switching):
    """One state with very many actions, most of which there is no time to learn well."""

    n_states: PositiveInt = 1
    n_actions: PositiveInt = 60
    changes: ChangeCount = 9

    def rewards_of(self, random: np.random.Generator, seed: int) -> Floats:
        return 0.2 + 0.6 * self.draw_rewards(random) ** 3


class Patchy(RandomModels):
    """One pair at a time is drawn afresh, so forgetting everything is a mistake."""

    n_states: PositiveInt = 20
    successors: PositiveInt | None = 3
    changes: ChangeCount = 100

    def path(self, horizon: int, seed: int) -> Path:
        random = generator(seed, Stream.PATH, 0)
        successors = self.scattered(random)
        first_rows, first_rewards = self.draw_rows(random), self.draw_rewards(random)
        pairs = random.integers(len(successors), size=self.changes)
        new_rows = random.dirichlet(np.ones(successors.shape[1]), self.changes)
        new_rewards = random.random(self.changes)

        def model_at(index: int) -> MDP:
            rows, rewards = first_rows.copy(), first_rewards.copy()
            rows[pairs[:index]], rewards[pairs[:index]] = new_rows[:index], new_rewards[:index]
            return self.model_on(successors, rows, rewards)

        schedule = even_schedule(self.changes, horizon)
        return ScheduledPath(model_at, self.changes + 1, schedule, horizon)
