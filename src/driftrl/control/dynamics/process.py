"""Gaussian process regression, with a bounded number of basis points.

A point has *coordinates* z, in which nearness is measured, and *factors* u, to which the target may
be proportional, as a bill is to a price. Let x be the numeric coordinates and the factors. Kinks
and jumps tend to lie across a few *directions* d, such as stock + order − demand. With two
different words 1 apart, the squared distance and the covariance are

    r² = Σ wᵢ(zᵢ − zᵢ′)² + Σ (d·(x − x′))²,
    (1 − r/16)₊¹⁶ (1 + r) · (v₀ + Σ vⱼuⱼuⱼ′)  +  t · (1 + x·x′).

The first term is Wendland's function, which is close to Matérn 3/2 and needs no exponential. The
*settings* are the directions, and the logarithms of w, v, t and the noise variance. They maximise
the likelihood of a sample, under a weak prior. The fit to all points is the FITC approximation
(Snelson and Ghahramani 2006), on basis points chosen by pivoted Cholesky factorisation.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy

from driftrl.control.constants import ROUNDING, SAMPLE, TINY
from driftrl.control.dynamics.coordinates import spread_of
from driftrl.control.dynamics.experience import rarest_first
from driftrl.control.dynamics.threads import one_blas_thread
from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.jit.compile import kernel

MOST_SETTING = 14.0  # in size
_DIRECTIONS, _REACH = 2, 16
# Of the basis and of the sample that tunes it, and the calls that tuning may take.
MOST_POINTS, _TUNING_CALLS = 192, 30
_PRIOR_SPREAD = 3.0  # of each setting, and twice that of the noise


class Sample(NamedTuple):
    """Distinct points, from the oldest to the newest, and what was seen at each."""

    points: Floats  # the coordinates, then the factors
    is_word: Bools  # by coordinate
    point_of: Ints  # by row
    counts: Ints
    rarest: Ints  # the points, with those of rare groups first
    means: Floats  # [points, targets]; this and the scatter are of (target − centre) / size
    scatter: Floats  # the sum of squares about the mean
    centre: Floats
    size: float

    @staticmethod
    def of(points: Floats, is_word: Bools, targets: Floats, groups: Ints) -> "Sample":
        keys = np.ascontiguousarray(points[::-1] + 0.0).view(
            f"V{points.itemsize * points.shape[1]}"
        )[:, 0]
        _, ages, where = np.unique(keys, return_index=True, return_inverse=True)
        order = np.argsort(-ages)
        point_of, centre, size = np.argsort(order)[where[::-1]], targets.mean(0), spread_of(targets)
        scaled, counts = (targets - centre) / size, np.bincount(point_of)
        means = np.array([np.bincount(point_of, each) / counts for each in scaled.T]).T
        squares = ((scaled - means[point_of]) ** 2).sum(axis=1)
        scatter = np.bincount(point_of, squares).astype(np.float64)
        last = len(points) - 1 - ages[order]
        rarest = rarest_first(groups[last])
        return Sample(points[last], is_word, point_of, counts, rarest, means, scatter, centre, size)

    def prior(self) -> tuple[Floats, Floats]:
        """The mean and the spread of each setting."""
        n_factors = self.points.shape[1] - len(self.is_word)
        logs = [*[-1.0] * len(self.is_word), 0.0, *[-3.0] * n_factors, -1.0, -4.0]
        slopes = _DIRECTIONS * (self.points.shape[1] - int(self.is_word.sum()))
        spreads = [_PRIOR_SPREAD] * (slopes + len(logs) - 1)
        return np.append(np.zeros(slopes), logs), np.append(spreads, 2 * _PRIOR_SPREAD)

    def parted(self, settings: Floats) -> tuple[Floats, Floats]:
        """The directions, as rows, and the weights."""
        first = len(settings) - self.points.shape[1] - 3
        return settings[:first].reshape(_DIRECTIONS, -1), np.exp(settings[first:])

    def some(self, most: int) -> Ints:
        """Half from every age, the newest most densely, and the rest from the rarest groups."""
        count, half = len(self.points), most // 2
        if count <= most:
            return np.arange(count)
        ages = np.arange(half) + ((count - half) * np.linspace(0, 1, half) ** 2).astype(np.int64)
        spaced = count - 1 - ages
        return np.append(spaced, self.rarest[~np.isin(self.rarest, spaced)][: most - half])


@one_blas_thread()
def tuned(sample: Sample, start: Floats | None) -> Floats:
    """The likeliest settings, sought from `start` or from the usual ones, whichever is likelier."""
    some, axes = sample.some(MOST_POINTS), len(sample.is_word)
    points, counts, means = sample.points[some], sample.counts[some], sample.means[some]
    gaps = (points.T[:axes, :, None] - points.T[:axes, None]) ** 2
    gaps[sample.is_word] = gaps[sample.is_word] > 0
    factors = np.column_stack([np.ones(len(some)), points[:, axes:]])
    linear = _trend(points, sample.is_word)
    trend, numeric = linear @ linear.T, linear[:, 1:]
    width, (usual, spreads) = means.shape[1], sample.prior()
    repeats, scatter = width * (counts - 1).sum(), sample.scatter[some].sum()

    def loss(settings: Floats) -> tuple[float, Floats]:
        directions, weights = sample.parted(settings)
        along, squares = directions @ numeric.T, np.tensordot(weights[:axes], gaps, 1)
        for each in along:
            squares += np.square(each[:, None] - each)
        distance, noise = np.sqrt(squares), weights[-1]
        fall = np.maximum(1 - distance / _REACH, 0)
        slope = np.square(np.square(np.square(fall) * fall))
        slope *= slope * np.square(fall) * fall
        near, gain = slope * fall * (1 + distance), factors * weights[axes:-2] @ factors.T
        covariance = near * gain + weights[-2] * trend
        covariance.flat[:: len(some) + 1] += noise / counts + ROUNDING * covariance.diagonal()
        root, failed = scipy.linalg.lapack.dpotrf(covariance, lower=True)
        if failed:
            return 1 / TINY, np.zeros(len(settings))
        solved = scipy.linalg.cho_solve((root, True), means)
        lower = scipy.linalg.lapack.dpotri(root, lower=True)[0]
        pull = width * (lower + np.tril(lower, -1).T) - solved @ solved.T
        by_square = pull * slope * gain * (-(_REACH + 1) / (2 * _REACH))
        turning = 4 * (along * by_square.sum(axis=0) - along @ by_square) @ numeric
        stretching = weights * np.array(
            [
                *np.tensordot(gaps, by_square),
                *((pull * near) @ factors * factors).sum(axis=0),
                (pull * trend).sum(),
                (pull.diagonal() / counts).sum() + repeats / noise - scatter / noise**2,
            ]
        )
        strain = (settings - usual) / spreads
        misfit = (solved * means).sum() + 2 * width * np.log(root.diagonal()).sum()
        misfit += repeats * settings[-1] + scatter / noise + strain @ strain
        return misfit / len(some), (np.append(turning, stretching) + 2 * strain / spreads) / len(
            some
        )

    fresh = usual.copy()
    sample.parted(fresh)[0][:] = _first_directions(linear, means[:, 0])
    starts = np.array([fresh] if start is None else [start, fresh])
    if repeats > len(some):
        starts[:, -1] = np.log(max(scatter / repeats, np.exp(-MOST_SETTING)))
    start = min(starts, key=lambda each: loss(each)[0])
    bounds = [(-MOST_SETTING, MOST_SETTING)] * len(usual)
    limits: Any = {"maxfun": _TUNING_CALLS}
    found = scipy.optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options=limits
    )
    return np.array(found.x)


def _first_directions(linear: Floats, targets: Floats) -> Floats:
    """Those in which the targets rise, and in which they stray furthest from that."""
    inverse = np.linalg.solve(linear.T @ linear + np.eye(linear.shape[1]), linear.T)
    rising = inverse @ targets
    found = np.array([rising, inverse @ np.abs(targets - linear @ rising)])[:, 1:]
    return found / (np.linalg.norm(found, axis=1, keepdims=True) + ROUNDING)


class Process:
    @one_blas_thread()
    def __init__(self, sample: Sample, settings: Floats) -> None:
        self._is_word, (self._directions, self._weights) = sample.is_word, sample.parted(settings)
        self._centre, self._size = sample.centre, sample.size
        self.noise = float(self._weights[-1] * sample.size**2)
        self.relevance = self._weights[: len(sample.is_word)].copy()
        numeric = np.flatnonzero(~sample.is_word)
        self.relevance[numeric] += (self._directions[:, : len(numeric)] ** 2).sum(axis=0)
        self.relevance **= 0.5
        self._basis = sample.points[sample.some(SAMPLE)]
        covariance = self._covariance(self._basis)
        negligible = max(
            ROUNDING * covariance.max(), 0.01 * self._weights[-1] / sample.counts.mean()
        )
        root, pivots, rank, _ = scipy.linalg.lapack.dpstrf(covariance, tol=negligible, lower=True)
        rank = min(max(rank, 1), MOST_POINTS)
        self._basis, self._root = self._basis[pivots[:rank] - 1], np.tril(root[:rank, :rank])
        features, unseen = self._features(sample.points)
        precision = 1 / (self._weights[-1] / sample.counts + unseen)
        weighted = features * np.sqrt(precision)
        self._posterior = scipy.linalg.cholesky(weighted @ weighted.T + np.eye(rank), lower=True)
        fitted = scipy.linalg.cho_solve(
            (self._posterior, True), features @ (precision[:, None] * sample.means)
        )
        self._coefficients = (
            scipy.linalg.solve_triangular(self._root, fitted, lower=True, trans="T") * self._size
        )
        self._fitted = features.T @ fitted * self._size + self._centre
        self._leverage = self._doubt(weighted) / sample.counts

    def held_out_errors(self, sample: Sample, targets: Floats) -> Floats:
        """The error on each row of the sample, had that row been left out."""
        kept = np.maximum(1 - self._leverage[sample.point_of], ROUNDING)
        return (targets - self._fitted[sample.point_of]) / kept[:, None]

    @one_blas_thread()
    def mean(self, points: Floats) -> Floats:
        basis = _trend(self._basis, self._is_word)
        found = _trend(points, self._is_word) @ (self._weights[-2] * basis.T @ self._coefficients)
        found += np.concatenate([each.T @ self._coefficients for each in self._nearness(points)])
        return found + self._centre

    @one_blas_thread()
    def variance(self, points: Floats) -> Floats:
        """Of the mean, so without the noise."""
        features, unseen = self._features(points)
        return (unseen + self._doubt(features)) * self._size**2

    def _doubt(self, features: Floats) -> Floats:
        spread = scipy.linalg.solve_triangular(
            self._posterior, features, lower=True, check_finite=False
        )
        return np.einsum("ij,ij->j", spread, spread)

    def _features(self, points: Floats) -> tuple[Floats, Floats]:
        """[basis, points], and the prior variance that they leave out."""
        axes, weights = len(self._is_word), self._weights
        found = scipy.linalg.solve_triangular(
            self._root, self._covariance(points), lower=True, check_finite=False
        )
        prior = weights[axes] + points[:, axes:] ** 2 @ weights[axes + 1 : -2]
        prior += weights[-2] * (_trend(points, self._is_word) ** 2).sum(axis=1)
        return found, np.maximum(prior - np.einsum("ij,ij->j", found, found), ROUNDING * prior)

    def _covariance(self, points: Floats) -> Floats:
        basis = self._weights[-2] * _trend(self._basis, self._is_word)
        return np.hstack([*self._nearness(points)]) + basis @ _trend(points, self._is_word).T

    def _nearness(self, points: Floats) -> Iterator[Floats]:
        """[basis, points], for a block of the points at a time."""
        basis, given = (
            np.column_stack([_trend(each, self._is_word)[:, 1:] @ self._directions.T, each])
            for each in (self._basis, points)
        )
        basis, weights = np.array(basis, order="C"), np.append(np.ones(_DIRECTIONS), self._weights)
        caps = np.append(np.full(_DIRECTIONS, np.inf), np.where(self._is_word, 1, np.inf))
        for first in range(0, len(points), SAMPLE):
            across = np.array(given[first : first + SAMPLE].T, order="C")
            found = np.empty((len(basis), across.shape[1]))
            _fill_nearness(basis, across, weights, caps, np.empty(across.shape[1]), found)
            yield found


def _trend(points: Floats, is_word: Bools) -> Floats:
    return np.column_stack([np.ones(len(points)), np.delete(points, is_word.nonzero()[0], axis=1)])


@kernel
def _fill_nearness(
    basis: Floats, across: Floats, weights: Floats, caps: Floats, gain: Floats, found: Floats
) -> None:
    axes, count = len(caps), len(gain)
    for index in range(len(basis)):
        row, constant = found[index], weights[axes]
        for point in range(count):
            row[point], gain[point] = 0.0, constant
        for axis in range(axes):
            here, weight, cap, there = basis[index, axis], weights[axis], caps[axis], across[axis]
            for point in range(count):
                gap = (here - there[point]) ** 2
                row[point] += weight * (gap if gap < cap else cap)
        for axis in range(axes, len(across)):
            weight, there = weights[axis + 1] * basis[index, axis], across[axis]
            for point in range(count):
                gain[point] += weight * there[point]
        for point in range(count):
            distance = np.sqrt(row[point])
            fall = 1 - distance / _REACH if distance < _REACH else 0.0
            row[point] = (((fall * fall) ** 2) ** 2) ** 2 * (1 + distance) * gain[point]
