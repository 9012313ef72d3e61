"""The value of an input that was not reported, worked back from what it caused.

Where many values explain an outcome, as when the shelf was emptied, only their bounds are known.
"""

import numpy as np

from driftrl.control.constants import RECENT, ROUNDING
from driftrl.control.contracts import Dynamics
from driftrl.control.dynamics.told import split_calls
from driftrl.core.arrays import Bools, Floats
from driftrl.systems.batches import CHANCE, REWARD
from driftrl.systems.space import SAME
from driftrl.systems.system import System

_FIRST = np.concatenate([np.arange(8.0), np.rint(np.geomspace(8, 1e9, 28))])
_ROUNDS, _POINTS = 7, 15


def explaining_bounds(
    system: System, dynamics: Dynamics, calls: Floats, seen: Floats, may_be_negative: bool
) -> tuple[Floats, Floats]:
    """The least and the greatest value that best give `seen`, or NaN where every value does.

    Each column of `calls` has NaN for that input. `seen` is its reward, and then its next state.
    """
    found = [
        _bounds(
            system, dynamics, calls[:, x : x + RECENT], seen[:, x : x + RECENT], may_be_negative
        )
        for x in range(0, calls.shape[1], RECENT)
    ]
    low, high = np.hstack(found)
    return low, high


def _bounds(
    system: System, dynamics: Dynamics, calls: Floats, seen: Floats, may_be_negative: bool
) -> Floats:
    (states, actions, given), columns = split_calls(system, calls), np.arange(calls.shape[1])

    def distances(values: Floats) -> Floats:
        """For values [tried, columns]: how far off the nearest listed outcome is."""
        outcomes = dynamics(
            states, actions, np.where(np.isnan(given), values[:, None], given)
        ).outcomes
        misses = np.where(np.isnan(seen), 0.0, np.abs(outcomes[:, :, REWARD:] - seen)).sum(axis=2)
        return np.nan_to_num(np.where(outcomes[:, :, CHANCE] > 0, misses, np.inf), nan=np.inf).min(
            axis=1
        )

    def best(found: Floats) -> Bools:
        return np.asarray(
            found <= found.min(axis=0) + ROUNDING * (1 + np.nansum(np.abs(seen), axis=0))
        )

    first = np.append(-_FIRST[:0:-1], _FIRST) if may_be_negative else _FIRST
    values = np.repeat(first[:, None], len(columns), axis=1)
    found = distances(values)
    is_blind, shares = best(found).all(axis=0), np.arange(1, _POINTS + 1)[:, None] / (_POINTS + 1)
    for _ in range(_ROUNDS + 1):
        is_best = best(found)
        least, most = is_best.argmax(axis=0), len(values) - 1 - is_best[::-1].argmax(axis=0)
        places = np.array([least - 1, least, most, most + 1]).clip(0, len(values) - 1)
        values, found = values[places, columns], found[places, columns]
        low, high = values[1:3]
        between = np.vstack(
            [
                values[0] + shares * (low - values[0]),
                (low + high) / 2,  # Two values may be equally wrong, on either side of the truth.
                high + shares * (values[3] - high),
            ]
        )
        values, found = np.vstack([values, between]), np.vstack([found, distances(between)])
        order = np.argsort(values, axis=0)
        values, found = values[order, columns], found[order, columns]
    bounds = np.array([low, np.where(high == first[-1], np.inf, high)])
    bounds = np.where(
        np.isclose(bounds, np.rint(bounds), rtol=SAME, atol=SAME), np.rint(bounds), bounds
    )
    bounds[1] = np.where(
        np.isclose(bounds[0], bounds[1], rtol=SAME, atol=SAME), bounds[0], bounds[1]
    )
    return np.where(is_blind, np.nan, bounds)
