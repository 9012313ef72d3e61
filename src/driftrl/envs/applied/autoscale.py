"""A service whose new replicas take a step to start.

With n replicas, the action gives m = n + action. A load x leaves over = max(0, x − min(m, n))
unserved. The step costs m, plus miss_cost + overload_cost·min(over, 3) if over > 0.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from driftrl.core.arrays import Floats, Ints
from driftrl.envs.applied.exact import ExactlyTraced, synthetic_noise
from driftrl.io.trace import Trace
from driftrl.systems.system import System

_CHANGES = (-1, 0, 1, 2)
_MOST_OVER = 3
_BUSY = 0.7  # the share of all replicas that a trace's peak fills, if it has to be scaled


class Autoscale(ExactlyTraced):
    """A service adds and removes replicas as its load changes."""

    synthetic_day: ClassVar[int | None] = 288
    replicas: Annotated[int, Field(ge=2, le=1000)] = 10
    per_replica: PositiveFloat | None = None
    miss_cost: NonNegativeFloat = 20.0
    overload_cost: NonNegativeFloat = 10.0
    utilisation: Annotated[float, Field(gt=0, le=1)] = 0.8

    def system(self) -> System:
        def step(replicas: int, action: int, load: float) -> Any:
            wanted = replicas + action
            over = load - min(replicas, wanted)
            penalty = self.miss_cost + self.overload_cost * min(over, _MOST_OVER) if over > 0 else 0
            return -wanted - penalty, {"replicas": wanted}

        return System(
            {"replicas": range(1, self.replicas + 1)},
            _CHANGES,
            inputs=["load"],
            step=step,
            allowed=lambda replicas, action: 1 <= replicas + action <= self.replicas,
        )

    def rule(self) -> Callable[..., Any]:
        def toward_target(replicas: int, load: float | None = None) -> int:
            if load is None:
                return 0
            target = min(max(math.ceil(load / self.utilisation), 1), self.replicas)
            return min(max(target - replicas, _CHANGES[0]), _CHANGES[-1])

        return toward_target

    def start(self) -> dict[str, Any]:
        return {"replicas": self.replicas // 2}

    def scale(self, typical: Trace) -> float:
        peak = float(np.percentile(typical.values, 99))
        is_in_replicas = not peak or 1 <= peak <= 1.5 * self.replicas
        if self.per_replica or self.trace is None or is_in_replicas:
            return self.per_replica or 1.0
        return peak / (_BUSY * self.replicas)

    def synthetic_signal(self, samples: Ints, seed: int) -> Floats:
        mean = _BUSY * self.replicas * super().synthetic_signal(samples, seed)
        return mean * np.exp(0.05 * synthetic_noise(samples, seed))

    def synthetic_values(self) -> Floats:
        # Midpoints, so that rounding never turns an overload into a load that just fits.
        return (np.arange(500) + 0.5) * self.replicas / 500
