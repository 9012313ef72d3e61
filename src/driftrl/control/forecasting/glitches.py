"""A few values that dwarf all of a unit's others are taken for glitches, such as a meter's 65,535.

Each counts as missing, and waits in its row's UPPER cell. Once there are more than a few, they are
real, as the sessions of a charger that is mostly on standby are, and all are put back. One that
its step's reward refutes is never put back, however often the meter slips.
"""

import numpy as np

from driftrl.control.constants import PRIOR_ROWS
from driftrl.control.forecasting.form import TAIL
from driftrl.control.forecasting.history import DRAWN, UPPER, VALUE, cells
from driftrl.core.arrays import Bools, Floats

_DWARFING, _REFUTED = 50, -np.inf


def are_glitches(rows: Floats) -> Bools:
    """As [rows, drivers]."""
    return np.isnan(cells(rows, VALUE)) & ~np.isnan(cells(rows, UPPER))


def weigh_glitches(rows: Floats, is_refuted: bool) -> bool:
    """Whether a step's row has any."""
    is_glitch = are_glitches(rows)
    if is_refuted:
        cells(rows, UPPER)[is_glitch] = _REFUTED
    return bool(is_glitch.any())


def sort_out_glitches(rows: Floats) -> bool:
    """Among one unit's rows. Return whether any value was put back."""
    if len(rows) < 2 * PRIOR_ROWS:
        return False
    values, upper = cells(rows, VALUE), cells(rows, UPPER)
    was_glitch = are_glitches(rows) & (upper != _REFUTED)
    given = np.where(was_glitch, upper, values)
    sizes = np.fmax(0.0, np.abs(given))
    largest = np.sort(sizes, axis=0)[-PRIOR_ROWS - int(TAIL * len(rows)) :]
    is_leap = (largest[1:] > _DWARFING * largest[:-1]) & (largest[0] > 0)
    is_glitch = sizes >= np.where(is_leap, largest[1:], np.inf).min(axis=0)
    if (is_glitch == was_glitch).all():
        return False
    values[:] = np.where(is_glitch, np.nan, given)
    upper[was_glitch], upper[is_glitch] = np.nan, given[is_glitch]
    cells(rows, DRAWN)[is_glitch] = np.nan
    return bool((was_glitch & ~is_glitch).any())
