"""The values of a driver at which the step function is tabulated.

Nodes are dense where the reading often is, and reach a little beyond all that it has been. They
never cross zero unless it has, and are whole numbers while it is. A node costs a call of `step`
for every pair, so the old ones are kept wherever they will serve.
"""

from typing import NamedTuple

import numpy as np

from driftrl.control.constants import PATHS, PRIOR_ROWS, RECENT
from driftrl.core.arrays import Floats
from driftrl.systems.space import EXACT

_MARGIN = 0.2  # of the range that has been seen, beyond each of its ends


class Nodes(NamedTuple):
    values: Floats
    low: float  # a reading outside low..high calls for new nodes
    high: float
    is_whole: bool


def place_nodes(earlier: Nodes, seen: Floats, most: int) -> Nodes:
    if not len(seen):
        return earlier
    seen, is_whole = (
        np.sort(seen),
        bool(np.array_equal(seen, np.rint(seen)) and np.abs(seen).max() < EXACT),
    )
    old = earlier.values if earlier.low <= earlier.high else np.empty(0)
    distinct = np.unique(seen)
    least, greatest = distinct[0], distinct[-1]
    margin = (greatest - least) * max(_MARGIN, 2 / np.sqrt(len(seen)))
    margin = max(margin, (abs(greatest) or 1.0) / len(seen), 1.0 if is_whole else 0.0)
    if len(distinct) <= PRIOR_ROWS and len(seen) > RECENT and is_whole:
        margin = 0.0
    bottom = max(least - margin, least / 2) if least >= 0 else least - margin
    top = min(greatest + margin, greatest / 2) if greatest <= 0 and least < 0 else greatest + margin
    if is_whole:
        bottom, top = np.floor(bottom), np.ceil(top)
        old = old[old == np.rint(old)]
    old = old[(old >= 2 * bottom - top) & (old <= 2 * top - bottom)]
    low, high = (bottom + least) / 2, (top + greatest) / 2
    ends = [bottom] * bool(old.min(initial=np.inf) > low)
    ends += [top] * bool(old.max(initial=-np.inf) < high)
    nodes = np.union1d(
        old, [*ends, *(distinct if len(distinct) <= min(PRIOR_ROWS, most // 3) else ())]
    )
    if is_whole and nodes[-1] - nodes[0] < most:
        return Nodes(np.arange(nodes[0], nodes[-1] + 1), low, high, True)
    # Nodes are added as the readings become known, and some room is left for later ones.
    wanted = min(most / 2, 3 + most * np.sqrt(len(seen) / RECENT) / 2)
    ruler = _ruler(seen, min(bottom, nodes[0]), max(top, nodes[-1]))
    nodes = _thinned(_filled(nodes, ruler, 1 / wanted, is_whole), ruler, most)
    return Nodes(nodes, low, high, is_whole)


def _ruler(seen: Floats, bottom: float, top: float) -> tuple[Floats, Floats]:
    """Values, and their distances from 0 to 1: half by rank, half by size relative to the usual."""
    marks = np.linspace(0, 1, 2 * PATHS + 1)
    quantiles = np.interp(marks * (len(seen) - 1), np.arange(len(seen)), seen)
    if bottom > 0:
        spaced = bottom * (top / bottom) ** marks
    else:
        centre = quantiles[PATHS]
        width = 2 * np.median(np.abs(quantiles - centre)) or (top - bottom) / PATHS
        low, high = np.arcsinh((np.array([bottom, top]) - centre) / width)
        spaced = centre + width * np.sinh(low + marks * (high - low))
    values = np.union1d(quantiles, spaced)
    ranks = np.searchsorted(seen, values) + np.searchsorted(seen, values, "right")
    return values, (ranks / (2 * len(seen)) + np.interp(values, spaced, marks)) / 2


def _filled(nodes: Floats, ruler: tuple[Floats, Floats], widest: float, is_whole: bool) -> Floats:
    marks = np.interp(nodes, *ruler)
    pieces = np.ceil(np.diff(marks) / widest).astype(np.int64)
    between = [
        np.linspace(marks[gap], marks[gap + 1], pieces[gap] + 1)[1:-1]
        for gap in np.flatnonzero(pieces > 1)
    ]
    added = np.interp(np.concatenate([np.empty(0), *between]), ruler[1], ruler[0])
    return np.union1d(nodes, np.rint(added) if is_whole else added)


def _thinned(nodes: Floats, ruler: tuple[Floats, Floats], most: int) -> Floats:
    while len(nodes) > most:
        marks = np.interp(nodes, *ruler)
        nodes = np.delete(nodes, 1 + np.argmin(marks[2:] - marks[:-2]))
    return nodes
