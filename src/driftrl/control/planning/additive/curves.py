"""A value V(x) = Σ fᵢ(xᵢ). Each curve is piecewise linear on its knots.

The curves are an array [numbers, (knots, bends), KNOTS], with f(x) = b₀·(x − k₀) + Σ bⱼ·(x − kⱼ)₊.

Beyond its knots a curve may fall but never rise, or plans would chase it out without end.
Interpolation blurs a curve a little at each step, and over a long horizon that acts as noise would.
So one knot lies on the course, and the distances of the others from it grow as squares.
"""

import numpy as np

from driftrl.control.constants import ROUNDING, TINY
from driftrl.control.planning.limits import Limits
from driftrl.core.arrays import Floats
from driftrl.jit.compile import compiled, kernel

KNOTS = 13


@kernel
def place_knots(box: Limits, course: Floats, curves: Floats, states: Floats) -> None:
    """`states` gets the course with each number in turn at each of its knots, and then as it is."""
    last = KNOTS - 1
    for axis in range(len(course)):
        low, high, centre = box.low[axis], box.high[axis], box.snap(axis, course[axis])
        below, above = np.sqrt(centre - low), np.sqrt(high - centre)
        left = np.rint(last * below / (below + above + TINY))
        left = min(max(left, 1.0 * (below > 0)), last - 1.0 * (above > 0))
        states[axis, :] = centre
        for knot in range(KNOTS):
            end, count = (low, left) if knot < left else (high, max(1.0, last - left))
            found = centre + (end - centre) * (abs(knot - left) / count) ** 2
            if box.is_whole[axis] and high - low <= last:
                found = min(low + knot, high)
            curves[axis, 0, knot] = states[axis, axis * KNOTS + knot] = found


@kernel
def fit_curves(worth: Floats, curves: Floats) -> None:
    """`worth` is by state, as they were placed. Where it is not finite, the worst is taken."""
    for axis in range(len(curves)):
        knots, bends, heights = curves[axis, 0], curves[axis, 1], worth[axis * KNOTS :][:KNOTS]
        worst, slope = np.inf, 0.0
        for height in heights:
            worst = min(worst, height) if np.isfinite(height) else worst
        bends[:] = 0.0
        for knot in range(KNOTS - 1 if worst < np.inf else 0):
            if knots[knot + 1] - knots[knot] > ROUNDING * (knots[-1] - knots[0]):
                rise = max(worst, heights[knot + 1]) - max(worst, heights[knot])
                bends[knot] = rise / (knots[knot + 1] - knots[knot]) - slope
                slope += bends[knot]
        bends[-1] = -max(slope, 0.0)


@compiled
def add_values(curves: Floats, states: Floats, total: Floats) -> None:
    """Add to `total` the value of each of states [numbers, n]."""
    for axis in range(len(curves)):
        knots, bends, numbers = curves[axis, 0], curves[axis, 1], states[axis]
        first, slope = knots[0], bends[0]
        for lane in range(len(total)):
            value = slope * (numbers[lane] - first)
            total[lane] += 0.0 if numbers[lane] < first and value > 0 else value
        for place in range(1, KNOTS):
            knot, bend = knots[place], bends[place]
            for lane in range(len(total) if bend else 0):
                beyond = numbers[lane] - knot
                total[lane] += bend * (beyond if beyond > 0 else 0.0)
