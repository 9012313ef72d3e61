"""Mending a step function whose form is right, and some of whose numbers are not.

Any quantity that it works out may be off by a factor: a price, an efficiency, a capacity. Such an
error moves the function's jumps and kinks. A smooth correction can only blur them, where a factor
puts them back. Factors are added one at a time, while the best explains clearly more.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy

from driftrl.control.constants import ROUNDING, SAMPLE, SIGMAS
from driftrl.control.contracts import Dynamics
from driftrl.control.dynamics.coordinates import spread_of
from driftrl.control.dynamics.told import ToldDynamics, split_calls
from driftrl.core.arrays import Floats
from driftrl.systems.batches import AFTER, REWARD, Moves
from driftrl.systems.space import SAME
from driftrl.systems.tracing.program import with_factors

# A change must also explain this share of what is left.
_MOST_CHANGES, _LEAST_GAIN = 4, 0.2
_TRIED = 2.0 ** np.array([-2, -1, -0.5, -0.15, -0.02, 0.02, 0.15, 0.5, 1, 2])


class Calibration(NamedTuple):
    factors: dict[int, float]  # by instruction of the compiled step function
    terms: Floats  # [(the reward, each number of the next state), `features`], or empty


NONE = Calibration({}, np.empty((0, 0)))


class Calibrated:
    def __init__(self, told: ToldDynamics, calibration: Calibration) -> None:
        self.budget = told.budget
        self._terms = calibration.terms
        self._space = told.system.state_space
        self.is_compiled = told.is_compiled
        self._base: Any = told
        if told.traced and calibration.factors:
            self._base = told.traced._replace(
                program=with_factors(told.traced.program, calibration.factors)
            )

    def __call__(self, states: Floats, actions: Floats, given: Floats) -> Moves:
        moves, space = self._base(states, actions, given), self._space
        if self._terms.size:
            own = features(states, actions, given[0, :0])
            added = self._terms[:, : len(own)] @ own + self._terms[:, len(own) :] @ given
            moves.outcomes[:, :, REWARD:] += added[:, None]
        after = moves.outcomes[:, :, AFTER:]
        np.clip(after, space.low[:, None], space.high[:, None], out=after)
        return moves


def features(states: Floats, actions: Floats, given: Floats) -> Floats:
    """What a term that was left out may be proportional to, as [features, n]."""
    return np.vstack(
        [np.ones(states.shape[1]), states, actions, np.abs(actions), actions != 0, *given]
    )


def calibrate(
    told: ToldDynamics, calls: Floats, seen: Floats, earlier: Calibration, adds_terms: bool
) -> Calibration:
    """`seen` is the reward and the next state after each column of `calls`."""
    asked, seen = split_calls(told.system, calls[:, -SAMPLE:]), seen[:, -SAMPLE:].copy()
    seen[1:][told.system.state_space.is_words] = np.nan
    sizes = np.array([spread_of(x[~np.isnan(x)]) if np.isfinite(x).any() else 1.0 for x in seen])[
        :, None
    ]

    def misses(dynamics: Dynamics) -> Floats:
        moves = dynamics(*asked)
        return np.where(np.isnan(seen), 0.0, seen - np.vstack([moves.reward, moves.after[0]]))

    def misfit(factors: dict[int, float]) -> Floats:
        """Of each row. A fixed sum in the reward changes no plan, so it is no error."""
        found = misses(Calibrated(told, Calibration(factors, NONE.terms)))
        found[0] -= np.median(found[0])
        return np.nan_to_num(np.abs(found) / sizes, nan=1 / ROUNDING).sum(axis=0)

    factors = _best_factors(misfit, _free_places(told, asked[2]), earlier.factors)
    if not adds_terms:
        return Calibration(factors, NONE.terms)
    rows = features(*asked[:2], asked[2][0])
    left = np.nan_to_num(misses(Calibrated(told, Calibration(factors, NONE.terms))))
    terms = np.array(
        [_best_terms(rows, each / size) * size for each, size in zip(left, sizes, strict=True)]
    )
    return Calibration(factors, terms if terms.any() else NONE.terms)


def _free_places(told: ToldDynamics, given: Floats) -> list[int]:
    """The quantities that have no say in what is allowed, which is the user's word and no guess."""
    calls = *told.system.samples(SAMPLE), given[:, :, -1:]

    def allowed(factors: dict[int, float]) -> Floats:
        return Calibrated(told, Calibration(factors, NONE.terms))(*calls).checks[:, 0]

    usual, count = allowed({}), len(told.traced.program.code) if told.traced else 0
    ends = _TRIED[[0, -1]].tolist()
    return [x for x in range(count) if all((allowed({x: y}) == usual).all() for y in ends)]


def _best_factors(
    misfit: Callable[[dict[int, float]], Floats], places: list[int], earlier: dict[int, float]
) -> dict[int, float]:
    """The `earlier` ones stay until they do harm, since once a plan avoids a jump, no new row
    shows where it lies."""

    def refined(factors: dict[int, float]) -> dict[int, float]:
        def factors_at(logs: Floats) -> dict[int, float]:
            return dict(
                zip(
                    factors,
                    np.exp(logs.clip(np.log(ROUNDING), -np.log(ROUNDING))).tolist(),
                    strict=True,
                )
            )

        def total(logs: Floats) -> float:
            return float(misfit(factors_at(logs)).sum())

        start = np.log(list(factors.values()))
        limits = {
            "initial_simplex": np.vstack([start, start + 0.1 * np.eye(len(start))]),
            "xatol": SAME,
            "fatol": SAME,
        }
        found = scipy.optimize.minimize(total, start, method="Nelder-Mead", options=limits)  # type: ignore[call-overload]
        return factors_at(found.x)

    factors = refined(earlier) if earlier and misfit(earlier).sum() <= misfit({}).sum() else {}
    present = misfit(factors)
    while len(factors) < min(_MOST_CHANGES, len(places)):
        if present.max() < ROUNDING:
            break
        tried = [
            factors | {place: float(x)} for place in places if place not in factors for x in _TRIED
        ]
        tried.sort(key=lambda each: misfit(each).sum())
        # The least change that fits as well is the likeliest to hold where nothing has been seen.
        best = min(map(refined, tried[:3]), key=lambda x: misfit(x).sum())
        gains = present - misfit(best)
        if not _is_clear(gains, present):
            break
        factors, present = best, misfit(best)
    # A new one that later ones have made needless would still steer plans.
    for place in factors.keys() - earlier.keys():
        rest = {x: y for x, y in factors.items() if x != place}
        factors = rest if misfit(rest).sum() <= present.sum() else factors
    return factors


def _is_clear(gains: Floats, misfits: Floats) -> bool:
    return bool(gains.sum() > max(SIGMAS * np.sqrt(gains @ gains), _LEAST_GAIN * misfits.sum()))


def _best_terms(rows: Floats, misses: Floats) -> Floats:
    """Forward selection, by least squares."""
    chosen, terms, left = list[int](), np.zeros(len(rows)), misses
    while len(chosen) < _MOST_CHANGES and np.abs(left).max() > SAME:
        fits = [np.linalg.lstsq(rows[[*chosen, each]].T, misses)[0] for each in range(len(rows))]
        lefts = [misses - fit @ rows[[*chosen, each]] for each, fit in enumerate(fits)]
        best = int(np.argmin([each @ each for each in lefts]))
        gains = left**2 - lefts[best] ** 2
        if best in chosen or not _is_clear(gains, left**2):
            break
        chosen, left = [*chosen, best], lefts[best]
        terms[chosen] = fits[best]
    return terms
