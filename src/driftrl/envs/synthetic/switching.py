"""The setting of the SW-UCRL paper: unrelated models, one after another."""

from typing import Annotated

import numpy as np
from pydantic import Field, PositiveInt

from driftrl.core.seeds import Stream, generator
from driftrl.envs.path import Path
from driftrl.envs.scheduled import ScheduledPath, even_schedule
from driftrl.envs.synthetic.base import RandomModels
from driftrl.mdp.model import MDP

ChangeCount = Annotated[int, Field(ge=0, le=1_000_000)]


class Switching(RandomModels):
    """The whole model is drawn afresh at evenly spaced steps."""

    n_states: PositiveInt = 5
    changes: ChangeCount = 4

    def path(self, horizon: int, seed: int) -> Path:
        def model_at(index: int) -> MDP:
            random = generator(seed, Stream.PATH, index)
            successors = self.scattered(random) if self.successors else np.arange(self.n_states)
            return self.model_on(successors, self.draw_rows(random), self.draw_rewards(random))

        schedule = even_schedule(self.changes, horizon)
        return ScheduledPath(model_at, self.changes + 1, schedule, horizon)
