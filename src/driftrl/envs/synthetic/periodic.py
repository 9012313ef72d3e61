"""Rewards and transitions that follow a sine wave."""

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.seeds import Stream, generator
from driftrl.envs.family import Duration
from driftrl.envs.path import Path
from driftrl.envs.synthetic.blend import BlendPath, blend
from driftrl.envs.synthetic.drift import Banded


class Periodic(Banded):
    """Rewards and transitions repeat smoothly, each reward with its own phase."""

    period: Duration = 10_000

    def path(self, horizon: int, seed: int) -> Path:
        random = generator(seed, Stream.PATH, 0)
        row_terms = np.array([self.draw_rows(random).ravel() for _ in range(2)])
        phase = 2 * np.pi * self.draw_rewards(random)
        # sin(angle + phase), expanded so that a step needs one sine and one cosine in all.
        reward_terms = np.array(
            [np.full(len(phase), 0.5), 0.4 * np.cos(phase), 0.4 * np.sin(phase)]
        )

        def tables_at(steps: Ints) -> tuple[Floats, Floats]:
            angle = 2 * np.pi * (steps % self.period) / self.period
            sine, first = np.sin(angle), np.zeros_like(steps)
            return (
                blend(row_terms, first, 0.5 + 0.5 * sine, 0.5 - 0.5 * sine),
                blend(reward_terms, first, np.ones_like(sine), sine, np.cos(angle)),
            )

        return BlendPath(self.band(), self.n_actions, tables_at, horizon)
