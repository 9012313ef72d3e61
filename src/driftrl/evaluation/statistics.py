"""Means over seeds, with 95% Student intervals."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Floats


class Estimate(NamedTuple):
    """`mean` is None without data, and `margin` without two seeds."""

    mean: float | None
    margin: float | None

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.mean is None or self.margin is None:
            return None
        return self.mean - self.margin, self.mean + self.margin


def estimate(values: Iterable[float | None]) -> Estimate:
    known = np.array([value for value in values if value is not None], np.float64)
    return Estimate(
        float(known.mean()) if len(known) else None,
        float(margin_of(known)) if len(known) > 1 else None,
    )


def margin_of(samples: Floats) -> Floats:
    """Half the width of the interval for the mean along the first axis."""
    from scipy.special import stdtrit

    count = len(samples)
    return np.asarray(stdtrit(count - 1, 0.975) * samples.std(axis=0, ddof=1) / np.sqrt(count))
