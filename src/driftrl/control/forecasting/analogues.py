"""The values that really followed forecasts like this one, a step ahead.

A law of errors slides with the forecast, and so blurs whatever stays put, such as the few rates of
a modem. These histograms do not slide. They get the share of the law that they have earned, by
foretelling values better than the errors did. Without them, plans for a mobile link with such rates
lose most of their lead over the rule.
"""

from typing import NamedTuple

import numpy as np

from driftrl.control.constants import MEMORY, PRIOR_ROWS, TINY
from driftrl.control.forecasting.tracks import between_knots
from driftrl.core.arrays import Floats
from driftrl.jit.compile import part

BINS = 48
_KNOTS = BINS // 2
_MARGIN = 0.15  # of the usual range, binned beyond each end of it
BIN_WIDTH = (1 + 2 * _MARGIN) / BINS


@part
class Analogues(NamedTuple):
    """Levels run from 0 to 1 over the usual range, for forecasts and values alike."""

    bins: Floats  # [drivers, knots, (weight, weight × level), bins and then their sum]
    shares: Floats  # [drivers, (earned, offered)]

    @staticmethod
    def new(n_drivers: int) -> "Analogues":
        return Analogues(np.zeros((n_drivers, _KNOTS, 2, BINS + 1)), np.zeros((n_drivers, 2)))

    def at(self, driver: int, forecast: float, kind: int, index: int) -> float:
        knot, upper = between_knots(forecast * (_KNOTS - 1), _KNOTS)
        bins = self.bins[driver]
        return (1 - upper) * bins[knot, kind, index] + upper * bins[knot + 1, kind, index]

    def share_of_a_row(self, driver: int, forecast: float) -> float:
        """In the whole law. It is none beyond the bins, where all values would be taken for one."""
        earned = (self.shares[driver, 0] + 0.5) / (self.shares[driver, 1] + 2)
        is_binned = -_MARGIN < forecast < 1 + _MARGIN
        return is_binned * min(1.0, earned) / (self.at(driver, forecast, 0, BINS) + PRIOR_ROWS)

    def fill(self, driver: int, forecast: float, chances: Floats, levels: Floats) -> float:
        """Each bin's chance and mean level. Return the sum of the chances."""
        share = self.share_of_a_row(driver, forecast)
        for index in range(BINS):
            weight = self.at(driver, forecast, 0, index)
            chances[index] = share * weight
            levels[index] = self.at(driver, forecast, 1, index) / (weight + TINY)
        return share * self.at(driver, forecast, 0, BINS)

    def learn(
        self, driver: int, forecast: float, value: float, rival: float, memory: float
    ) -> None:
        """`rival` is the chance that the law of errors gave the value's bin."""
        index = between_knots((value + _MARGIN) / BIN_WIDTH, BINS + 1)[0]
        count, share = self.at(driver, forecast, 0, BINS), self.share_of_a_row(driver, forecast)
        # One step of expectation-maximisation for the mixture's weight.
        own, shares = share * self.at(driver, forecast, 0, index), self.shares[driver]
        shares[0] += own / (own + (1 - share * count) * min(1.0, rival) + TINY) - shares[0] / memory
        shares[1] += count / (count + PRIOR_ROWS) - shares[1] / memory
        knot, upper = between_knots(forecast * (_KNOTS - 1), _KNOTS)
        for place, weight in ((knot, 1 - upper), (knot + 1, upper)):
            bins = self.bins[driver, place]
            for other in range((BINS + 1) * (bins[0, BINS] > MEMORY)):
                bins[0, other], bins[1, other] = bins[0, other] / 2, bins[1, other] / 2
            bins[0, index] += weight
            bins[1, index] += weight * value
            bins[0, BINS] += weight
