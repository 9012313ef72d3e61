"""A System's mechanics as arrays, for given values of its outside readings."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.systems.corners import corners_of
from driftrl.systems.outcomes import Outcomes
from driftrl.systems.system import Columns, System

# Results are Python objects, so only this many are held at once.
_CALLS_AT_ONCE = 2**13


class Table(NamedTuple):
    """Arrays [points, pairs, outcomes], padded with chances of zero.

    A next state between levels has become the levels around it, each with its share of the chance.
    """

    chance: Floats
    reward: Floats
    next_state: Ints


def tabulate(
    system: System,
    points: Sequence[Sequence[Any]],
    pairs: Ints,
    mechanics: Callable[[Columns], Outcomes] | None = None,
) -> Table:
    """`mechanics` stands in for the system's own step function."""
    outcomes_of = mechanics or system.outcomes
    batch = max(1, _CALLS_AT_ONCE // len(pairs))
    pieces = [
        _padded(outcomes_of(system.columns(some, points[first : first + batch])), system.strides)
        for first in range(0, len(points), batch)
        for some in np.array_split(pairs, -(-len(pairs) // _CALLS_AT_ONCE))
    ]
    width = max(piece.chance.shape[1] for piece in pieces)
    table = Table._make(
        np.concatenate([_widened(part, width) for part in parts]).reshape(-1, len(pairs), width)
        for parts in zip(*pieces, strict=True)
    )
    # Padding repeats the first outcome, so that it adds no successor and no extreme reward.
    for column in table[1:]:
        np.copyto(column, column[:, :, :1], where=table.chance == 0)
    return table


def _padded(outcomes: Outcomes, strides: Ints) -> Table:
    """Two-dimensional, with a row per call."""
    nodes, shares = corners_of(outcomes.position, strides)
    chance = shares * outcomes.chance[:, None]
    if len(outcomes.call) == outcomes.call[-1] + 1:
        return Table(chance, np.broadcast_to(outcomes.reward[:, None], nodes.shape), nodes)
    outcome, corner = np.nonzero(chance)
    call = outcomes.call[outcome]
    place = np.arange(len(call)) - np.searchsorted(call, call)
    shape = call[-1] + 1, place.max() + 1
    table = Table(np.zeros(shape), np.zeros(shape), np.zeros(shape, np.int64))
    table.chance[call, place] = chance[outcome, corner]
    table.reward[call, place] = outcomes.reward[outcome]
    table.next_state[call, place] = nodes[outcome, corner]
    return table


def _widened(array: Any, width: int) -> Any:
    missing = width - array.shape[1]
    return np.pad(array, ((0, 0), (0, missing))) if missing else array
