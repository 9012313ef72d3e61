"""Weighted ridge regressions that forget: for each driver, one for each of several leads.

A fit is shrunk to the slope of new rows on its own predictions. Where there is nothing to foresee,
the weights are mere noise, and this spares plans that noise.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrl.control.constants import ROUNDING
from driftrl.core.arrays import Floats
from driftrl.jit.compile import compiled, part
from driftrl.jit.indexing import span

RIDGE = 50.0  # the precision of a weight before any row


@part
class Regression(NamedTuple):
    sums: Floats  # [drivers, leads, F + 1, F]: the lower triangle of XᵀWX, then the row XᵀWy
    weights: Floats  # [drivers, leads, F], once they are shrunk
    fitted: Floats  # the same, before
    checks: Floats  # [drivers, leads, (Σ prediction · target, Σ prediction²)]
    factor: Floats  # scratch

    @staticmethod
    def new(n_drivers: int, n_leads: int, size: int) -> "Regression":
        weights, fitted = np.zeros((2, n_drivers, n_leads, size))
        sums = np.zeros((n_drivers, n_leads, size + 1, size))
        return Regression(
            sums, weights, fitted, np.zeros((*sums.shape[:2], 2)), np.zeros((size, size))
        )

    def predict(self, driver: int, lead: int, features: Floats) -> float:
        return _dot(self.weights[driver, lead], features, len(features))

    def add(self, driver: int, lead: int, features: Floats, target: float, weight: float) -> None:
        size, checks = len(features), self.checks[driver, lead]
        predicted = _dot(self.fitted[driver, lead], features, size)
        checks[0] += weight * predicted * target
        checks[1] += weight * predicted**2
        for row in range(size + 1):
            sums = self.sums[driver, lead, row]
            weighted = weight * (features[row] if row < size else target)
            for column in span(0, min(row + 1, size)):
                sums[column] += weighted * features[column]

    def refit(self, driver: int, lead: int, kept: float) -> None:
        """From the prior that `weights` holds. Afterwards the rows count for the share `kept`."""
        sums, weights = self.sums[driver, lead], self.weights[driver, lead]
        _solve(sums, self.factor, weights)
        checks = self.checks[driver, lead]
        slope = min(1.0, max(0.0, (checks[0] + 1) / (checks[1] + 1)))
        checks[0], checks[1] = kept * checks[0], kept * checks[1]
        for index in range(len(weights)):
            self.fitted[driver, lead, index], weights[index] = (
                weights[index],
                slope * weights[index],
            )
        for row in range(len(sums)):
            for column in span(0, len(weights)):
                sums[row, column] *= kept


@compiled
def _dot(first: Floats, second: Floats, count: int) -> float:
    total = 0.0
    for index in span(0, count):
        total += first[index] * second[index]
    return total


@compiled
def _solve(sums: Floats, factor: Floats, weights: Floats) -> None:
    """From the prior in `weights`, by Cholesky's method, as compiled code here cannot allocate."""
    size = len(weights)
    for row in range(size):
        lower = factor[row]
        for column in range(row):
            rest = sums[row, column] - _dot(lower, factor[column], column)
            lower[column] = rest / factor[column, column]
        # The relative term keeps features that repeat each other exactly from breaking the factor.
        diagonal = sums[row, row] * (1 + ROUNDING) + RIDGE
        lower[row] = math.sqrt(max(RIDGE, diagonal - _dot(lower, lower, row)))
        wanted = sums[size, row] + RIDGE * weights[row]
        weights[row] = (wanted - _dot(lower, weights, row)) / lower[row]
    for row in range(size - 1, -1, -1):
        weights[row] /= factor[row, row]
        for column in span(0, row):
            weights[column] -= factor[row, column] * weights[row]
