"""Families whose system meets the trace's own values, and whose rule has nothing to tune."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from driftrl.core.arrays import Floats, Ints
from driftrl.core.seeds import Stream, stream_key
from driftrl.envs.applied.base import LevelsOf, TraceDriven
from driftrl.envs.driven.building import course_of, first_state, fixed_rule, traced_environment
from driftrl.envs.driven.views import views_for
from driftrl.envs.environment import Environment
from driftrl.envs.family import Duration
from driftrl.io.trace import Trace
from driftrl.jit.random import bits_at
from driftrl.systems.rules import Rule


class ExactlyTraced(TraceDriven):
    hold: Duration = 1
    bins: Annotated[int, Field(ge=1, le=1000)] | None = None

    @abstractmethod
    def rule(self) -> Callable[..., Any]: ...

    @abstractmethod
    def synthetic_values(self) -> Floats:
        """All that the synthetic signal is rounded to."""

    def start(self) -> dict[str, Any]:
        return {}

    def scale(self, typical: Trace) -> float:
        """The trace's value for a reading of 1."""
        return 1.0

    def leveller(self, typical: Trace) -> Callable[[Floats], Ints]:
        values = self._values(typical)
        return lambda signal: np.searchsorted(values[:-1] / 2 + values[1:] / 2, signal)

    def assemble(self, typical: Trace, levels_of: LevelsOf, **attributes: Any) -> Environment:
        system, run = self.system(), self.leveller(typical)(typical.values)
        scale = self.scale(typical)
        points = self._values(typical)[:, None] / scale
        views = views_for(system, points, run, Rule(system, self.rule()), self.bins)
        course = course_of(system, points, views)
        if "start_state" not in self.model_fields_set:
            attributes["start_state"] = first_state(system, self.start(), views)
        if scale != 1:
            attributes["notes"] += (f"The trace was divided by {scale:.4g}.",)
        rule = fixed_rule(views, course.allowed)
        return traced_environment(course, levels_of, self.hold, rule=rule, **attributes)

    def _values(self, typical: Trace) -> Floats:
        return self.synthetic_values() if self.trace is None else np.unique(typical.values)


def synthetic_noise(samples: Ints, seed: int) -> Floats:
    """Nearly normal, with variance 1, and the same for a sample whichever others are asked for."""
    index: Any = samples
    quarters = np.asarray(bits_at(stream_key(seed, Stream.PATH), index)).view(np.uint16)
    return np.sqrt(3) * (quarters.reshape(-1, 4).sum(axis=1) / 2**16 - 2)
