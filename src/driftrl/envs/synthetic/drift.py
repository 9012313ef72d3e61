"""The benchmark of the VB-UCRL paper, and a variant with a set variation budget."""

from abc import abstractmethod
from typing import Annotated, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from driftrl.core.arrays import Floats, Ints
from driftrl.core.limits import MAX_ENTRIES, check_limit
from driftrl.core.seeds import Stream, generator, stream_key
from driftrl.envs.path import Path
from driftrl.envs.synthetic.base import RandomModels
from driftrl.envs.synthetic.blend import BlendPath, blend
from driftrl.envs.synthetic.walk import WalkPath

StepSize = Annotated[float, Field(ge=0, le=1)]


class Banded(RandomModels):
    """Each state leads to its neighbours on a ring."""

    n_states: PositiveInt = 10
    successors: PositiveInt | None = 3


class Walking(Banded):
    """Families that take a random walk from a random banded model."""

    @abstractmethod
    def pace(self, steps: Ints, horizon: int) -> tuple[Floats, Floats]:
        """The reward step and the transition step that lead into each of `steps`."""

    def path(self, horizon: int, seed: int) -> Path:
        random = generator(seed, Stream.PATH, 0)
        return WalkPath(
            self.band(),
            self.draw_rows(random),
            self.draw_rewards(random),
            self.n_actions,
            lambda steps: self.pace(steps, horizon),
            stream_key(seed, Stream.PATH),
            horizon,
        )


class Drift(Walking):
    """Rewards and transitions take a small random step at every step."""

    step: StepSize = 0.02
    reward_step: StepSize | None = None
    transition_step: StepSize | None = None
    budget: NonNegativeFloat | None = None

    @model_validator(mode="after")
    def _one_pace(self) -> Self:
        step_keys = self.model_fields_set & {"step", "reward_step", "transition_step"}
        if self.budget is not None and step_keys:
            raise ValueError(f"budget sets the pace, so {min(step_keys)} cannot be given too")
        return self

    def pace(self, steps: Ints, horizon: int) -> tuple[Floats, Floats]:
        reward = self.step if self.reward_step is None else self.reward_step
        transition = self.step if self.transition_step is None else self.transition_step
        return np.full(len(steps), reward), np.full(len(steps), transition)

    def path(self, horizon: int, seed: int) -> Path:
        if self.budget is None:
            return super().path(horizon, seed)
        return self._steady_path(self.budget, horizon, seed)

    def _steady_path(self, budget: float, horizon: int, seed: int) -> Path:
        """Straight lines through random models, at the speed that spends the budget evenly."""
        band = self.band()
        check_limit("budget", budget, min(horizon, MAX_ENTRIES // band.size))
        random = generator(seed, Stream.PATH, 0)
        rows, rewards, spent = [self.draw_rows(random)], [self.draw_rewards(random)], [0.0]
        while spent[-1] <= budget:
            rows.append(self.draw_rows(random))
            rewards.append(self.draw_rewards(random))
            leg = abs(rewards[-1] - rewards[-2]).max() + abs(rows[-1] - rows[-2]).sum(axis=1).max()
            spent.append(spent[-1] + leg)
        row_terms, reward_terms = np.reshape(rows, (len(rows), -1)), np.array(rewards)
        milestones, legs = np.array(spent), np.arange(len(spent))

        def tables_at(steps: Ints) -> tuple[Floats, Floats]:
            position = np.interp(steps * (budget / max(1, horizon - 1)), milestones, legs)
            leg = np.minimum(position.astype(np.int64), len(legs) - 2)
            weights = 1 - (position - leg), position - leg
            return blend(row_terms, leg, *weights), blend(reward_terms, leg, *weights)

        return BlendPath(band, self.n_actions, tables_at, horizon)
