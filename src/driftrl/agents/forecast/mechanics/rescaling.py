"""A factor on each outside reading, for a step function whose capacities or units are off.

Such an error moves the function's jumps and kinks. A smooth correction can only blur them, where a
factor puts them back.
"""

from collections.abc import Callable

import numpy as np

from driftrl.core.arrays import Floats
from driftrl.systems.system import Columns, System

# The search tries these multiples of its best factor, in ever narrower rounds.
_ROUNDS = [2.0 ** (np.array([-4, -3, -2, -1, 1, 2, 3, 4]) / steps) for steps in (3, 12, 48, 192)]
_SHARE_LEFT = 0.5  # of the misfit, for a factor to be believed
_EXACT = 1e-9


def rescaled(system: System, columns: Columns, factors: Floats) -> Columns:
    return columns | {
        name: [factor * each for each in columns[name]]
        for name, factor in zip(system.outside, factors.tolist(), strict=True)
        if factor != 1
    }


def best_factors(misfits: Callable[[Floats], Floats], earlier: Floats) -> Floats:
    """`misfits` gives a number for each target. What `step` gets exactly right must stay so.

    The `earlier` factors are tried too. Once a plan avoids a jump, few rows show where it lies, and
    a coarse search would step over it.
    """
    factors = np.ones(len(earlier))
    first = misfits(factors)

    def total(tried: Floats) -> float:
        found = misfits(tried)
        return np.inf if (found[first < _EXACT] >= _EXACT).any() else float(found.sum())

    least = float(first.sum())
    for reading in range(len(factors) if least >= _EXACT else 0):
        best, found = factors, least
        for multiples in (np.append(_ROUNDS[0], earlier[reading]), *_ROUNDS[1:]):
            tried = np.tile(best, (len(multiples), 1))
            tried[:, reading] *= multiples
            totals = list(map(total, tried))
            if min(totals) < found:
                best, found = tried[np.argmin(totals)], min(totals)
        if found < _SHARE_LEFT * least:
            factors, least = best, found
    return factors


def unexplained(said: Floats, seen: Floats) -> float:
    """1 − R² of a rising line, over the rows that were seen."""
    is_seen = ~np.isnan(seen)
    if is_seen.sum() < 2 or not np.ptp(seen[is_seen]):
        return 0.0
    said, seen = (each[is_seen] - each[is_seen].mean() for each in (said, seen))
    return float(1 - max(0.0, said @ seen) ** 2 / ((said @ said) * (seen @ seen) + 1e-300))
