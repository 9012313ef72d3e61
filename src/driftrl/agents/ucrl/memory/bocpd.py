"""The restarted Bayesian online change-point detector of Alami, Mahfoud and Moulines (2023).

A forecaster that has seen k next states predicts x with chance (count of x + 1)/(k + S). Let M be
the chance that it gives to a whole stretch. After n observations, the alarm is that some cut j has

    ln η + ln M(x_1..x_j) + ln M(x_j+1..x_n) > ln M(x_1..x_n),    η = prior_scale/n.

Each cut's sum holds the log ratio of the two sides without η, which starts at 0.
"""

import math
from typing import NamedTuple

from driftrl.agents.ucrl.memory.splits import LENGTH, LEVELS, SUM, SYMBOLS, Splits
from driftrl.jit.compile import part


@part
class Forecasters(NamedTuple):
    splits: Splits
    prior_scale: float

    def margin(self, pair: int, reward: float, next_state: int) -> float:
        total, column = self.splits.totals[pair], SYMBOLS + next_state
        hits, room = total[column] + 1, total[LENGTH] + len(total) - SYMBOLS
        most = -math.inf
        for level in range(LEVELS):
            if 1 << level > total[LENGTH]:
                break
            for place in range(self.splits.cuts.shape[2]):
                cut = self.splits.cuts[pair, level, place]
                if cut[LENGTH] > 0:
                    cut[SUM] += math.log(
                        (hits - cut[column]) * room / ((room - cut[LENGTH]) * hits)
                    )
                    most = max(most, cut[SUM])
        self.splits.add(pair, 0.0, next_state)
        return most + math.log(self.prior_scale / total[LENGTH])
