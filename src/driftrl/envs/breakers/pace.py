"""Drift whose pace itself changes."""

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.envs.scheduled import even_schedule
from driftrl.envs.synthetic.drift import StepSize, Walking
from driftrl.envs.synthetic.switching import ChangeCount

_JOLT_LENGTH, _JOLT_STEP = 20, 0.4


class Storm(Walking):
    """Nothing changes, then everything drifts fast for a quarter of the run, then calm returns."""

    step: StepSize = 0.04

    def pace(self, steps: Ints, horizon: int) -> tuple[Floats, Floats]:
        sizes = np.where(4 * steps // horizon == 2, self.step, 0.0)
        return sizes, sizes


class Jolts(Walking):
    """Slow drift, broken by short bursts that scramble the model."""

    step: StepSize = 0.003
    changes: ChangeCount = 6

    def pace(self, steps: Ints, horizon: int) -> tuple[Floats, Floats]:
        starts = even_schedule(self.changes, horizon).first_steps
        latest = starts[np.searchsorted(starts, steps, side="right") - 1]
        sizes = np.where((latest > 0) & (steps - latest < _JOLT_LENGTH), _JOLT_STEP, self.step)
        return sizes, sizes
