"""What makes a pair worth trying again: it is new, it is overdue, or it has brought good news.

Each pair also runs a two-sided CUSUM test on its surprise, the error in its forecast of reward plus
next value. That finds a change in one pair, which the pooled race can miss.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrl.agents.adaptive.model import NO_NOISE
from driftrl.agents.adaptive.tuning import Tuning
from driftrl.core.arrays import Bools, Records, records
from driftrl.jit.compile import part
from driftrl.jit.indexing import unsigned

_OWN_SAMPLES, _POOLED_SAMPLES = 60.0, 4.0
# Past this many waits a probe's bonus grows only linearly, so that an outage cannot blow it up.
_MOST_OVERDUE = 10.0
_NO_NOVELTY = 1e-12


@part
class Interest(NamedTuple):
    pairs: Records

    @staticmethod
    def new(allowed: Bools, tuning: Tuning) -> "Interest":
        real = np.float64
        pairs = records(
            allowed.size,
            allowed=np.bool_,
            refused=np.bool_,
            novelty=real,
            urgency=real,
            rise=real,
            fall=real,
            power=real,
        )
        pairs["allowed"], pairs["novelty"], pairs["urgency"] = allowed.ravel(), tuning.novelty, 1.0
        return Interest(pairs)

    def bonus(self, pair: int, waits: float, stakes: float, tuning: Tuning) -> float:
        """For a pair last tried `waits` probing intervals ago."""
        record = self.pairs[unsigned(pair)]
        overdue = waits * record["urgency"]
        probe = overdue * (min(overdue, _MOST_OVERDUE) + tuning.early_probing)
        return record["novelty"] + stakes * probe

    def has_changed(
        self, pair: int, surprise: float, visits: int, pooled_power: float, tuning: Tuning
    ) -> bool:
        """Take in one surprise, given the mean squared surprise of all pairs."""
        record, own = self.pairs[unsigned(pair)], min(visits - 1.0, _OWN_SAMPLES)
        power = (own * record["power"] + _POOLED_SAMPLES * pooled_power) / (own + _POOLED_SAMPLES)
        standard = surprise / math.sqrt(power + NO_NOISE)
        standard = max(-tuning.surprise_cap, min(tuning.surprise_cap, standard))
        record["power"] += (surprise**2 + NO_NOISE - record["power"]) / (own + 1)
        record["rise"] = max(0.0, record["rise"] + standard - tuning.surprise_allowance)
        record["fall"] = max(0.0, record["fall"] - standard - tuning.surprise_allowance)
        has_changed = max(record["rise"], record["fall"]) > tuning.local_threshold
        if has_changed:
            record["rise"] = record["fall"] = 0.0
        record["urgency"] = (1 + tuning.follow_up * record["rise"]) ** 3
        record["novelty"] = max(0.0, record["novelty"] * tuning.novelty_decay - _NO_NOVELTY)
        return has_changed
