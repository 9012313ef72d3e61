"""A value that is only bounded is drawn from its forecast, between the bounds.

Taking the bound itself would send forecasts down and down, until a shop sold out for ever.
"""

import math
from typing import Any

import numpy as np

from driftrl.control.constants import PRIOR_ROWS
from driftrl.control.forecasting.form import from_model, to_model
from driftrl.jit.compile import compiled_apart


@compiled_apart
def drawn_between(
    scale: Any, entry: Any, low: float, high: float, streak: float, luck: float
) -> float:
    """A bound that has been met `streak` times in a row is far from the truth. So the draw is the
    highest of as many as should have fallen short of it, and from the third time on it is clearly
    above the bound."""
    # Draws from the learned tails would feed those very tails, so this law is a logistic one.
    width, margin = entry["size"] / (2 * math.log(2)), 0.5 * scale["is_whole"]
    # The logarithms of the chances of lying above each bound.
    above = -np.logaddexp(0.0, (to_model(scale, low - margin) - entry["forecast"]) / width)
    beyond = -np.logaddexp(0.0, (to_model(scale, high + margin) - entry["forecast"]) / width)
    draws = 1 - min(PRIOR_ROWS, max(0.0, streak - 2)) * math.expm1(above)
    tail = above + math.log1p(luck ** (1 / draws) * math.expm1(beyond - above))
    value = from_model(scale, entry["forecast"] + width * (np.log(-math.expm1(tail)) - tail))
    value = max(value, low + (streak > 2) * max(2 * margin, abs(low) / PRIOR_ROWS))
    return min(high, np.rint(value) if scale["is_whole"] else value)
