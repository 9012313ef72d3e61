"""The learned model: every filter's estimate of every pair, and the leaders' forecast.

A *series* is one tracked quantity. A pair's first series is its reward, and each further one is its
chance of a successor that has been seen.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftrl.agents.adaptive.context import Context
from driftrl.agents.adaptive.filters import (
    ANCHOR,
    FIRST_CONTEXTUAL,
    FIRST_COVARIANCE,
    LEVEL,
    N_FILTERS,
    PLAIN,
    advance_covariance,
    advance_means,
    level_variance,
    reversion,
)
from driftrl.agents.adaptive.pace import REWARDS, TRANSITIONS, Pace
from driftrl.agents.adaptive.tuning import Tuning
from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import part
from driftrl.jit.indexing import unsigned

# Bounds the memory and the cost of a step. A further successor takes the rarest one's place.
MOST_SUCCESSORS = 64
NO_NOISE = 1e-24
# A pair's noise is its own recent errors, shrunk toward the errors of all pairs.
_OWN_SAMPLES, _POOLED_SAMPLES = 30.0, 4.0
_POOLED_SMOOTHING = 0.005
# Stands for "did not happen", so that unused successors never decay into subnormal numbers.
_ABSENT = 1e-30
_LEAST_CHANCE = 1e-12
_MOST_DIRECTIONS = 5


class Opinion(NamedTuple):
    """How one race's leader sees one pair now. Variances are in units of the noise."""

    leader: int
    is_contextual: bool
    reverted: float
    variance: float
    lasting_variance: float  # the part that does not fade by itself


@part
class Model(NamedTuple):
    pairs: Records
    slots: NDArray[np.int32]  # [pairs, 1 + successors]: where each series is in the pool
    series: Records
    totals: Records
    pace: Pace
    context: Context

    @staticmethod
    def new(n_states: int, n_pairs: int, period: int, barred: Floats, tuning: Tuning) -> "Model":
        real, whole = np.float64, np.int64
        pairs = records(
            n_pairs,
            visits=whole,
            last_step=whole,
            n_series=whole,
            noise=(real, 2),
            # In units of noise it depends only on when the pair was seen, so all series share it.
            covariance=(real, (3, N_FILTERS)),
        )
        slots = np.zeros((n_pairs, 1 + min(n_states, MOST_SUCCESSORS)), np.int32)
        # Generous, since pages cost nothing until they are used and growing holds two copies.
        room = min(slots.size, 12 * n_pairs) + 2
        series = records(room, state=whole, level=(real, N_FILTERS), anchor=(real, N_FILTERS))
        totals = records(
            1,
            now=whole,
            series=whole,
            pairs=whole,
            repeats=whole,
            low=real,
            high=real,
            reverted=(real, N_FILTERS),
        )
        totals["low"] = 1.0
        context = Context.new(n_pairs, room, period, tuning)
        return Model(pairs, slots, series, totals, Pace.new(barred), context)

    def is_full(self) -> bool:
        return self.totals[0]["series"] + 2 > len(self.series)

    def enlarged(self) -> "Model":
        def longer(array: np.ndarray) -> np.ndarray:
            room = min(2 * len(array), self.slots.size) + 2
            copy = np.zeros((room, *array.shape[1:]), array.dtype)
            copy[: len(array)] = array
            return copy

        context = self.context._replace(loadings=longer(self.context.loadings))
        return self._replace(series=longer(self.series), context=context)

    def uses_context(self) -> bool:
        races = self.pace.races
        return max(races[REWARDS]["leader"], races[TRANSITIONS]["leader"]) >= FIRST_CONTEXTUAL

    def seen_range(self) -> float:
        return max(0.0, self.totals[0]["high"] - self.totals[0]["low"])

    def noise(self, pair: int, channel: int) -> float:
        record = self.pairs[unsigned(pair)]
        own = min(record["visits"] - 1.0, _OWN_SAMPLES)
        pooled = _POOLED_SAMPLES * self.pace.races[channel]["noise"]
        return (own * record["noise"][channel] + pooled) / (own + _POOLED_SAMPLES) + NO_NOISE

    def opinions(self, pair: int, tuning: Tuning) -> tuple[Opinion, Opinion]:
        """Of the reward, and of the successors."""
        jump = self.missed_jump(pair, tuning)
        unexplained = self.context.variance(pair) if self.uses_context() else 0.0
        return (
            self.opinion(pair, REWARDS, jump, unexplained),
            self.opinion(pair, TRANSITIONS, jump, unexplained),
        )

    def opinion(self, pair: int, channel: int, jump: float, unexplained: float) -> Opinion:
        record, leader = self.pairs[unsigned(pair)], unsigned(self.pace.races[channel]["leader"])
        covariance = record["covariance"]
        elapsed = self.totals[0]["now"] - record["last_step"]
        reverted, is_contextual = reversion(leader, elapsed), leader >= FIRST_CONTEXTUAL
        more = unexplained if is_contextual else jump
        variance = level_variance(covariance, leader, reverted) + more
        return Opinion(leader, is_contextual, reverted, variance, covariance[ANCHOR, leader] + more)

    def missed_jump(self, pair: int, tuning: Tuning) -> float:
        """A switch is applied to a pair when it is next seen, so that it costs nothing at once."""
        was_missed = self.pairs[unsigned(pair)]["last_step"] <= self.pace.switches[0]["latest"]
        return tuning.jump_variance if was_missed else 0.0

    def mean(self, series: int, opinion: Opinion) -> float:
        record = self.series[unsigned(series)]
        level = record["level"][opinion.leader]
        level += opinion.reverted * (record["anchor"][opinion.leader] - level)
        return level + self.context.predict(series) if opinion.is_contextual else level

    def reward(self, pair: int, opinion: Opinion) -> float:
        mean = self.mean(self.slots[unsigned(pair), 0], opinion)
        return min(self.totals[0]["high"], max(self.totals[0]["low"], mean))

    def successor(self, pair: int, slot: int, opinion: Opinion) -> tuple[int, float]:
        """The state in `slot`, from 1, and its weight. Weights sum to about 1."""
        series = self.slots[unsigned(pair), unsigned(slot)]
        return self.series[unsigned(series)]["state"], max(
            _LEAST_CHANCE, self.mean(series, opinion)
        )

    def doubt(self, pair: int, tuning: Tuning) -> None:
        """Discount what is known of one pair, as after a switch."""
        self.pace.report_change(self.totals[0]["now"])
        covariance = self.pairs[pair]["covariance"]
        for row in range(3):
            for index in range(N_FILTERS):
                covariance[row, index] += tuning.jump_variance * PLAIN[index]

    def learn(self, pair: int, reward: float, next_state: int, tuning: Tuning) -> None:
        record, totals = self.pairs[unsigned(pair)], self.totals[0]
        totals["low"], totals["high"] = min(totals["low"], reward), max(totals["high"], reward)
        if record["visits"] == 0:
            self.start_pair(pair, reward, next_state)
        else:
            totals["repeats"] += 1
            hit = self.slot_for(pair, next_state, tuning)
            elapsed = float(totals["now"] - record["last_step"])
            context_gain = self.context.weigh_observation(pair, tuning.context_drift * elapsed)
            jump = self.missed_jump(pair, tuning)
            advance_covariance(record["covariance"], elapsed, jump, totals["reverted"])
            for channel in range(2):
                self.learn_channel(pair, channel, reward, hit, context_gain, tuning)
            self.context.settle_moods(totals["repeats"])
        record["visits"] += 1
        record["last_step"] = totals["now"]
        totals["now"] += 1
        self.context.set_time(totals["now"])

    def skip(self, steps: int) -> None:
        self.totals[0]["now"] += steps
        self.context.fade_moods(steps)
        self.context.set_time(self.totals[0]["now"])

    def learn_channel(
        self, pair: int, channel: int, reward: float, hit: int, context_gain: float, tuning: Tuning
    ) -> None:
        """Update the reward, or the successors, under every filter."""
        record, race = self.pairs[unsigned(pair)], self.pace.races[channel]
        covariance, errors = record["covariance"], race["squared_error"]
        noise, is_reward = self.noise(pair, channel), channel == REWARDS
        errors[:] = 0.0
        lead = 1 / math.sqrt(noise) if is_reward else 0.0
        for slot in range(channel, 1 if is_reward else record["n_series"]):
            index = self.slots[unsigned(pair), unsigned(slot)]
            observed = reward if is_reward else 1.0 if slot == hit else _ABSENT
            explained = self.context.learn(index, observed, 1 / noise, lead)
            series = self.series[unsigned(index)]
            advance_means(
                series["level"],
                series["anchor"],
                covariance,
                self.totals[0]["reverted"],
                observed,
                explained,
                errors,
            )

        settled = 1 - covariance[LEVEL, race["leader"]]
        fresh_noise = errors[race["leader"]] * settled
        own = min(record["visits"], _OWN_SAMPLES)
        record["noise"][channel] += (fresh_noise + NO_NOISE - record["noise"][channel]) / own
        smoothing = max(_POOLED_SMOOTHING, 1 / self.totals[0]["repeats"])
        race["noise"] += smoothing * (fresh_noise + NO_NOISE - race["noise"])
        # A row's noise is 1 − Σp², spread over about noise/(1 − noise) directions.
        per_direction = noise if is_reward else min(noise, max(1 - noise, 1 / _MOST_DIRECTIONS))
        weight = settled / (2 * per_direction)
        if self.pace.judge(channel, covariance[LEVEL], context_gain, weight, tuning):
            self.pace.declare_switch(channel, self.totals[0]["now"])

    def start_pair(self, pair: int, reward: float, next_state: int) -> None:
        self.totals[0]["pairs"] += 1
        self.add_series(pair, -1, reward)
        self.add_series(pair, next_state, 1.0)
        self.context.start_pair(pair)
        covariance = self.pairs[pair]["covariance"]
        for row in range(3):
            for index in range(N_FILTERS):
                covariance[row, index] = FIRST_COVARIANCE[row, index]

    def add_series(self, pair: int, state: int, mean: float) -> None:
        index, record = self.totals[0]["series"], self.pairs[pair]
        self.slots[pair, record["n_series"]] = index
        record["n_series"] += 1
        self.totals[0]["series"] += 1
        series = self.series[index]
        series["state"], self.context.loadings[index, 0] = state, mean
        for each in range(N_FILTERS):
            series["level"][each] = series["anchor"][each] = mean * PLAIN[each]

    def slot_for(self, pair: int, next_state: int, tuning: Tuning) -> int:
        count, found = self.pairs[unsigned(pair)]["n_series"], 0
        for slot in range(1, count):
            if self.series[unsigned(self.slots[unsigned(pair), slot])]["state"] == next_state:
                found = slot
        if found:
            return found
        if count < self.slots.shape[1]:
            self.add_series(pair, next_state, 0.0)
            return count
        opinion, least = self.opinions(pair, tuning)[TRANSITIONS], np.inf
        for slot in range(1, count):
            weight = self.successor(pair, slot, opinion)[1]
            if weight < least:
                found, least = slot, weight
        self.series[self.slots[pair, found]]["state"] = next_state
        return found
