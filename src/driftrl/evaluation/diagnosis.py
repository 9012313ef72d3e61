"""What a run recorded about its agent, at a few hundred steps along the way."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import unknown_name

# Running totals of events, as opposed to values at a moment.
EVENTS = ("episodes", "restarts", "alarms")


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """Index by a value's name. Sample i is taken after ``steps[i]`` steps."""

    steps: Ints
    plays: NDArray[np.int32]  # [sample, state, action]: the steps taken since the sample before
    values: dict[str, Floats]  # the first axis is the sample

    def __getitem__(self, name: str) -> Floats:
        if name not in self.values:
            raise unknown_name("recorded value", str(name), self.values)
        return self.values[name]

    @property
    def played_policy(self) -> Ints:
        """The action taken most in each state since the sample before, or -1 if none was."""
        return np.where(self.plays.any(axis=2), self.plays.argmax(axis=2), -1)

    def steps_of(self, event: str) -> Ints:
        """The samples at which there were more episodes, restarts or alarms than before."""
        return self.steps[np.diff(self[event], prepend=0) > 0]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        values = {f"values/{name}": each for name, each in self.values.items()}
        return {"steps": self.steps, "plays": self.plays, **values}

    @staticmethod
    def from_arrays(arrays: dict[str, NDArray[Any]]) -> "Diagnosis":
        steps, plays = arrays.pop("steps"), arrays.pop("plays")
        return Diagnosis(steps, plays, {key.partition("/")[2]: arrays[key] for key in arrays})

    def __repr__(self) -> str:
        return f"Diagnosis({len(self.steps):,} samples of {', '.join(['plays', *self.values])})"
