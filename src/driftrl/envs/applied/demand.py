"""Families in which the trace sets the mean of Poisson arrivals."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import Field

from driftrl.core.arrays import Floats, Ints
from driftrl.envs.applied.base import TraceDriven
from driftrl.io.trace import Trace


class PoissonDemand(TraceDriven):
    """The mean is peak·load/(99th percentile of load), capped at `peak` and rounded to a level."""

    peak: Annotated[float, Field(gt=0, le=500)] = 5.0
    levels: Annotated[int, Field(ge=2, le=1001)] = 41

    def n_levels(self) -> int:
        return self.levels

    def leveller(self, typical: Trace) -> Callable[[Floats], Ints]:
        # A trace that is idle 99% of the time is scaled by its maximum instead.
        full_load = np.percentile(typical.values, 99) or typical.values.max() or 1.0
        top = self.levels - 1
        return lambda load: np.rint(np.minimum(load / full_load, 1) * top).astype(np.int64)

    def arrival_odds(self, level: int, most: int) -> Floats:
        """The chances of 0, 1, ..., most − 1 arrivals, then of `most` or more."""
        mean = self.peak * level / (self.levels - 1)
        odds = np.cumprod(np.append(np.exp(-mean), mean / np.arange(1, most)))[:most]
        return np.append(odds, max(0.0, 1 - odds.sum()))
