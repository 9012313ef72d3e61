"""Outside readings have no range, so each is put on a scale that its own values suggest."""

from typing import NamedTuple

import numpy as np

from driftrl.control.constants import ROUNDING, SIGMAS
from driftrl.core.arrays import Floats


class Warp(NamedTuple):
    """To mean 0 and spread 1: by ratios for amounts, and otherwise with tails drawn in."""

    origin: float
    knee: float
    mean: float = 0.0
    spread: float = 1.0

    @staticmethod
    def of(values: Floats) -> "Warp":
        if values.min() >= 0 and (values % 1).any():
            warp = Warp(0.0, float(np.quantile(values[values > 0], 0.05)))
        else:
            middle = float(np.median(values))
            usual = float(np.abs(values - middle).mean()) or abs(middle) or 1.0
            warp = Warp(middle, SIGMAS * usual)
        warped = warp(values)
        return warp._replace(mean=float(warped.mean()), spread=spread_of(warped))

    def __call__(self, values: Floats) -> Floats:
        return (np.arcsinh((values - self.origin) / self.knee) - self.mean) / self.spread


def spread_of(values: Floats) -> float:
    """The standard deviation or, of values that differ by rounding at most, their size."""
    size, spread = float(np.abs(values).max()), float(values.std(axis=0).max())
    return spread if spread > ROUNDING * size else size or 1.0
