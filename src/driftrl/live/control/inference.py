"""The value of an input that `observe` left out, worked back from what it caused.

Where many values explain the outcome, as when the shelf was emptied, one is drawn from the forecast
law among those. Drawing, and not taking the bound, keeps the forecast from spiralling down.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from driftrl.core.arrays import Floats
from driftrl.core.errors import InputError
from driftrl.live.control.mechanics import chances_of
from driftrl.systems.system import System

_ROUNDS, _POINTS = 8, 7
_EXACT, _CLOSE = 1e-9, 1e-4


class Belief(NamedTuple):
    """What was expected of the input."""

    nodes: Floats
    values: Floats
    chances: Floats
    is_whole: bool


def explaining_values(
    system: System,
    name: str,
    readings: Mapping[str, Any],
    action: int,
    seen: tuple[float, list[float]],
    belief: Belief,
) -> tuple[float, float]:
    """The least and greatest value that best give `seen`, the reward and the next position."""
    target, effects = np.array([seen[0], *seen[1]]), dict[float, Floats]()

    def effect_of(value: float) -> Floats:
        given = {**readings, name: int(value) if value.is_integer() else value}
        try:
            found = [
                [reward, *(each.position(after[each.name]) for each in system.levels)]
                for _, reward, after in chances_of(system, given, action)
            ]
        except InputError:  # The search may stray beyond what `step` is meant for.
            return np.full(len(target), np.inf)
        misses = np.nan_to_num(np.array(found) - target)
        return misses[np.abs(misses).sum(axis=1).argmin()] if len(found) > 1 else misses[0]

    nodes = belief.nodes
    fresh = [*nodes[:: 1 + len(nodes) // 32], nodes[-1], 2 * abs(nodes[-1]) + 1]
    fresh += [0.0] * (len(nodes) == 1)
    for round_ in range(_ROUNDS):
        effects |= {float(each): effect_of(float(each)) for each in fresh if each not in effects}
        values = np.array(sorted(each for each in effects if np.isfinite(effects[each]).all()))
        if not len(values):
            return -np.inf, np.inf
        misses = np.array([effects[each] for each in values])
        spread = np.ptp(misses, axis=0)
        distance = (np.abs(misses) / np.where(spread > 0, spread, 1)).sum(axis=1)
        best = np.flatnonzero(distance <= distance.min() + _EXACT)
        is_exact = np.abs(misses[best[0]]).max() <= _EXACT * (1 + np.abs(seen[0]))
        is_settled = is_exact and (len(best) == 1 or round_ > 0)
        if is_settled or (distance.min() < _CLOSE and round_ > 3):
            break
        fresh = [*_beside(values, best[0], -1, is_exact), *_beside(values, best[-1], 1, is_exact)]
        if belief.is_whole and (is_exact or not set(np.rint(fresh)) <= effects.keys()):
            fresh = np.rint(fresh).tolist()
    is_open = len(best) > 1 and best[-1] == len(values) - 1
    return values[best[0]], np.inf if is_open else values[best[-1]]


def _beside(values: Floats, place: int, side: int, is_exact: bool) -> list[float]:
    """Points toward the next value on one side, or far out if there is none."""
    if 0 <= place + side < len(values):
        return np.linspace(values[place], values[place + side], _POINTS + 2)[1:-1].tolist()
    reach = side * max(1.0, abs(values[place]))
    return [] if is_exact else (values[place] + reach * 4.0 ** np.arange(-1, 6)).tolist()


def drawn_value(
    bounds: tuple[float, float], belief: Belief, draw: float, streak: int, system: System
) -> float:
    """`streak` counts the steps in a row that set no upper bound.

    The longer it is, the higher the draw. Otherwise a shop that has stopped stocking up would never
    learn that demand has come back.
    """
    low, high = bounds
    values = np.rint(belief.values) if belief.is_whole else belief.values
    chances = belief.chances * ((values >= low) & (values <= high))
    if high == np.inf:
        numeric = [each for each in (*system.levels, system.action_levels) if not each.is_words]
        draw **= 1 / max(1, streak - 1)
        high = 4 * max(abs(low), 1, *(abs(each.values[-1]) for each in numeric))
    if chances.sum() > 1e-3:
        value = values[np.searchsorted(np.cumsum(chances), draw * chances.sum())]
    else:
        value = low - np.log1p(-draw) * max(1.0 if belief.is_whole else 0.0, abs(low) / 4)
    value = min(high, np.rint(value) if belief.is_whole else value)
    return float(value)
