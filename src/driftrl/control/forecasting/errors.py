"""The law of a forecast's error, which depends on the forecast's level and on its lead.

An error is size(level) · width(lead) · z, and z swells after large errors. A few *knots* span the
range of forecasts. Each keeps the mean absolute error a step ahead and, for each fitted lead, a
histogram of z. It borrows from the pool of all knots while it has few rows. No shape is assumed, so
counts and spikes keep their own.

The reading's floor has a cell to itself, since an outage is as deep however high the forecast was.
Without it, plans for a mobile link lose all their lead over the rule.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrl.control.constants import PRIOR_ROWS, TINY
from driftrl.control.forecasting.tracks import N_SPANS, between_knots, between_spans
from driftrl.core.arrays import Floats
from driftrl.jit.compile import compiled, part

_KNOTS, _POOL = 8, -1
_HALF, _SPACING = 16, 0.27
# The floor's cell, and then ones that are fine near zero and reach 37 mean absolute errors.
Z_VALUES = np.sinh(_SPACING * np.arange(-_HALF - 1, _HALF + 1))
POINTS = len(Z_VALUES)
_NORMAL = np.exp(-(Z_VALUES**2) / np.pi) * np.hypot(1, Z_VALUES)
_NORMAL /= _NORMAL.sum()
LEAST_SIZE = 1e-3  # so that rows which are foreseen exactly do not outweigh all later ones


@part
class Errors(NamedTuple):
    sizes: Floats  # [drivers, knots + 1, (total, rows)]
    shapes: Floats  # [drivers, leads, knots + 1, cells and then their sum]

    @staticmethod
    def new(first_sizes: Floats) -> "Errors":
        """Each driver's first size counts as one row."""
        sizes = np.zeros((len(first_sizes), _KNOTS + 1, 2))
        sizes[:, _POOL, 0], sizes[:, _POOL, 1] = first_sizes, 1.0
        return Errors(sizes, np.zeros((len(sizes), N_SPANS, _KNOTS + 1, POINTS + 1)))

    def between(self, level: float) -> tuple[int, float]:
        return between_knots(level * (_KNOTS - 1), _KNOTS)

    def pooled_size(self, driver: int) -> float:
        return self.sizes[driver, _POOL, 0] / self.sizes[driver, _POOL, 1]

    def size(self, driver: int, level: float) -> float:
        """The usual absolute error at `level`, which runs from 0 to 1 over the knots."""
        knot, share = self.between(level)
        below, above = self.sizes[driver, knot], self.sizes[driver, knot + 1]
        total = below[0] + share * (above[0] - below[0]) + PRIOR_ROWS * self.pooled_size(driver)
        return max(LEAST_SIZE, total / (below[1] + share * (above[1] - below[1]) + PRIOR_ROWS))

    def fill_chances(self, driver: int, lead: float, level: float, chances: Floats) -> float:
        """Each histogram is the prior of the next: the normal law, the pool's, the knots'.

        The floor's prior is its chance at this very level, a step ahead.

        Return the part of the mean of z that is no more than chance, as James and Stein would. Left
        in, it would count the luck of the recent rows twice.
        """
        (knot, share), (near, further) = self.between(level), between_spans(lead)
        below, above = self.shapes[driver, 0, knot], self.shapes[driver, 0, knot + 1]
        floored = below[0] + share * (above[0] - below[0])
        floored /= 1 + below[-1] + share * (above[-1] - below[-1])
        chances[:], rows = 0.0, 0.0
        for span, weight in ((near, 1 - further), (near + 1, further)):
            shapes = self.shapes[driver, span]
            below, above, pool = shapes[knot], shapes[knot + 1], shapes[_POOL]
            count = below[-1] + share * (above[-1] - below[-1]) + 2 * PRIOR_ROWS
            scale, rows = weight / count, rows + weight * count
            borrowed = 2 * PRIOR_ROWS * (1 - floored) / (pool[-1] + PRIOR_ROWS)
            chances[0] += scale * 2 * PRIOR_ROWS * floored
            for cell in range(POINTS if weight else 0):
                own = below[cell] + share * (above[cell] - below[cell])
                chances[cell] += scale * (
                    own + borrowed * (pool[cell] + PRIOR_ROWS * _NORMAL[cell])
                )
        mean, power = 0.0, 0.0
        for cell in range(1, POINTS):
            mean += chances[cell] * Z_VALUES[cell]
            power += chances[cell] * Z_VALUES[cell] ** 2
        return mean * min(1.0, 2 * power / (rows * mean**2 + TINY))

    def add_size(self, driver: int, level: float, error: float, memory: float) -> None:
        knot, share = self.between(level)
        for place, weight in ((knot, 1 - share), (knot + 1, share), (np.int64(_POOL), 1.0)):
            sums, kept = self.sizes[driver, place], 1 - weight / memory
            sums[0], sums[1] = kept * sums[0] + weight * abs(error), kept * sums[1] + weight

    def add_shape(
        self, driver: int, span: int, level: float, z: float, rows: float, memory: float
    ) -> None:
        """A `z` of NaN stands for the floor, which one knot's rows do not suggest for another."""
        (knot, share), cell, upper = self.between(level), 0, 0.0
        if not np.isnan(z):
            cell = cell_below(z)
            upper = min(1.0, max(0.0, (z - Z_VALUES[cell]) / (Z_VALUES[cell + 1] - Z_VALUES[cell])))
        places = (knot, 1 - share), (knot + 1, share), (np.int64(_POOL), 1.0 * (cell > 0))
        for place, weight in places:
            shape = self.shapes[driver, span, place]
            # A full histogram is halved, which forgets at a fraction of the cost.
            for other in range(len(shape) * (shape[-1] > memory)):
                shape[other] /= 2
            shape[cell] += rows * weight * (1 - upper)
            shape[cell + 1] += rows * weight * upper
            shape[-1] += rows * weight


@compiled
def cell_below(z: float) -> int:
    return 1 + between_knots(math.asinh(z) / _SPACING + _HALF, POINTS - 1)[0]


@compiled
def density_at(chances: Floats, error: float, swell: float) -> float:
    """Of an error in sizes, given that the reading is off its floor."""
    cell = cell_below(unswollen(error, swell))
    width = swollen(Z_VALUES[cell + 1], swell) - swollen(Z_VALUES[cell], swell)
    return (chances[cell] + chances[cell + 1]) / 2 / (1 - chances[0]) / width


@compiled
def swollen(z: float, swell: float) -> float:
    """A jump is no larger in rough times than in calm ones, so only the first two units swell.
    Otherwise a video's plans dread every rough spell, and earn a tenth less."""
    return z + (swell - 1) * min(2.0, max(-2.0, z))


@compiled
def unswollen(error: float, swell: float) -> float:
    return error - (swell - 1) * min(2.0, max(-2.0, error / swell))
