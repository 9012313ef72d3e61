"""Which filter to believe, and when the world has switched. Filters settle both by betting.

A filter whose prediction exceeds the leader's by δ multiplies its wealth by 1 + δe/σ², where e is
the leader's error and σ² the noise. If the leader is right the bet is fair, whatever the law of the
errors, so wealth grows by a factor W with a chance of at most 1/W. Rare events therefore raise no
more false alarms than common ones. For a chance, the factor is the likelihood ratio.

There is one race for rewards and one for moves, each pooled over all pairs. Wealth has a floor, so
that a long calm does not slow the next change of lead. Each filter that is far quicker than the
usual leader also keeps a second purse, its *suspicion*, and a full one declares a switch.
"""

import math
from typing import Any

import numpy as np

from driftrl.agents.adaptive.filters import HALF, LEVEL, ONE, PER_FILTER, ZERO
from driftrl.agents.adaptive.tuning import N_FILTERS, RESOLUTION, Tuning
from driftrl.core.arrays import Bools, Records, records
from driftrl.jit.compile import compiled
from driftrl.jit.indexing import unsigned

REWARDS, MOVES = 0, 1
# Whom a bet is against. While a case for a switch is being built, a new leader is not yet usual.
LEADER, USUAL = 0, 1
_WIDEST = np.float32(1 / RESOLUTION)


def new_races(may_lead: Bools, tuning: Tuning) -> Records:
    per_bet = (np.float32, (2, N_FILTERS))
    races = records(
        2,
        against=(np.int64, 2),
        latest_switch=np.int64,
        floor=np.float64,
        **dict.fromkeys(("wealth", "suspicion", "may_lead", "mean_gain"), PER_FILTER),
        won=per_bet,
        staked=per_bet,
    )
    races["latest_switch"], races["floor"] = -1, math.exp(-tuning.evidence)
    races["wealth"] = races["may_lead"] = may_lead
    races["suspicion"], races["mean_gain"] = ONE, HALF
    return races


@compiled
def is_unrefuted(race: Any, index: int) -> bool:
    """Whether a filter is less than halfway to the floor, in nats."""
    return bool(np.float64(race["wealth"][index]) ** 2 > race["floor"])


@compiled
def bets_open(race: Any) -> int:
    return 1 if race["against"][LEADER] == race["against"][USUAL] else 2


@compiled
def bet(race: Any, side: int, predicted: Any, observed: float, precision: float) -> None:
    """Add the bets on one series. `precision` is 1/σ²."""
    won, staked = race["won"][unsigned(side)], race["staked"][unsigned(side)]
    base = predicted[unsigned(race["against"][unsigned(side)])]
    scale = np.float32(math.sqrt(precision))
    error = max(-_WIDEST, min(_WIDEST, (np.float32(observed) - base) * scale))
    for index in range(N_FILTERS):
        stake = max(-_WIDEST, min(_WIDEST, (predicted[index] - base) * scale))
        won[index] += stake * error
        staked[index] += stake * stake


@compiled
def settle(race: Any, bank: Any, covariance: Any, context_gain: float, tuning: Tuning) -> bool:
    """Pay out the step's bets, and say if they declare a switch."""
    wealth, suspicion, mean_gain = race["wealth"], race["suspicion"], race["mean_gain"]
    last = bets_open(race) - 1
    most, least = np.float32(tuning.largest_bet), np.float32(1 / tuning.largest_bet)
    for side in range(last + 1):
        won, staked = race["won"][unsigned(side)], race["staked"][unsigned(side)]
        for index in range(N_FILTERS):
            # A wild stake would win whenever its sign was right, so it pays for overshooting.
            overshoot = max(ZERO, staked[index] * HALF - won[index])
            factor = (ONE + won[index]) / (ONE + staked[index] * overshoot)
            won[index] = max(least, min(most, factor))
    floor, margin = np.float32(race["floor"]), np.float32(tuning.lead_margin)
    quick = np.float32(tuning.alarm_ratio * mean_gain[unsigned(race["against"][USUAL])])
    smoothing, shared_gain = np.float32(1 / tuning.own_memory), np.float32(context_gain)
    paid, paid_usual = race["won"][LEADER], race["won"][unsigned(last)]
    ahead = suspects = np.int32(0)
    for index in range(N_FILTERS):
        may_lead = race["may_lead"][index]
        wealth[index] = max(floor, wealth[index] * paid[index]) * may_lead
        gain = covariance[LEVEL, index] + shared_gain * (ONE - bank["plain"][index])
        mean_gain[index] += smoothing * (gain - mean_gain[index])
        purse = max(ONE, suspicion[index] * paid_usual[index] * may_lead)
        suspicion[index] = purse if mean_gain[index] > quick else ONE
        ahead |= np.int32(wealth[index] > margin)
        suspects |= np.int32(suspicion[index] > margin)
    for side in range(2):
        for index in range(N_FILTERS):
            race["won"][side, index] = race["staked"][side, index] = ZERO
    if ahead:
        race["against"][LEADER] = _richest(wealth)
        top = wealth[race["against"][LEADER]]
        for index in range(N_FILTERS):
            wealth[index] /= top
    if not suspects:
        race["against"][USUAL] = race["against"][LEADER]
        return False
    alarms = np.int32(0)
    for index in range(N_FILTERS):
        alarms |= np.int32(suspicion[index] * floor > ONE)
    return bool(alarms)


@compiled
def declare_switch(races: Records, channel: int, now: int, tuning: Tuning) -> None:
    """New moves put the rewards in doubt too, but new rewards say little about the moves."""
    races[REWARDS]["latest_switch"] = races[channel]["latest_switch"] = now
    wealth = races[channel]["wealth"]
    for index in range(N_FILTERS):
        # Once discounted, the slow filters may well be the best again.
        wealth[index] = max(wealth[index], np.float32(1 / tuning.lead_margin))
        races[REWARDS]["mean_gain"][index] = races[MOVES]["mean_gain"][index] = HALF


@compiled
def _richest(wealth: Any) -> int:
    richest = 0
    for index in range(N_FILTERS):
        richest = index if wealth[index] > wealth[richest] else richest
    return richest
