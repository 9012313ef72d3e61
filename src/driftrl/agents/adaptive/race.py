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

from driftrl.agents.adaptive.filters import HALF, ONE, PER_FILTER
from driftrl.agents.adaptive.tuning import N_FILTERS, RESOLUTION, Tuning
from driftrl.core.arrays import Bools, Records, records
from driftrl.jit.compile import compiled
from driftrl.jit.indexing import unsigned
from driftrl.jit.lanes import Lanes, any_of, larger, load, smaller, store

REWARDS, MOVES = 0, 1
# Whom a bet is against. While a case for a switch is being built, a new leader is not yet usual.
LEADER, USUAL = 0, 1
_WIDEST = 1 / RESOLUTION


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
def bet(race: Any, side: int, excess: Lanes, error: float, precision: float) -> None:
    """Add the bets on one series, from each filter's δ, the error e and 1/σ²."""
    stake = excess * precision
    store(race["won"], load(race["won"], side) + stake * error, side)
    store(race["staked"], load(race["staked"], side) + stake * excess, side)


@compiled
def bounded(standardised: Lanes) -> Lanes:
    """So that no product in a bet overflows."""
    return larger(smaller(standardised, _WIDEST), -_WIDEST)


@compiled
def _paid(race: Any, side: int, tuning: Tuning) -> Lanes:
    """The factor on each filter's wealth."""
    won, staked = load(race["won"], side), load(race["staked"], side)
    store(race["won"], 0.0, side)
    store(race["staked"], 0.0, side)
    # A wild stake would win whenever its sign was right, so it pays for overshooting.
    factor = (1 + won) / (1 + staked * larger(staked * 0.5 - won, 0.0))
    return larger(smaller(factor, tuning.largest_bet), 1 / tuning.largest_bet)


@compiled
def settle(race: Any, gains: Lanes, tuning: Tuning) -> bool:
    """Pay out the step's bets, and say if they declare a switch."""
    paid = paid_by_usual = _paid(race, LEADER, tuning)
    if bets_open(race) > 1:
        paid_by_usual = _paid(race, USUAL, tuning)
    may_lead, mean_gain = load(race["may_lead"]), load(race["mean_gain"])
    quick = tuning.alarm_ratio * race["mean_gain"][unsigned(race["against"][USUAL])]
    mean_gain = mean_gain + (gains - mean_gain) * (1 / tuning.own_memory)
    wealth = larger(load(race["wealth"]) * paid, race["floor"]) * may_lead
    suspicion = load(race["suspicion"]) * paid_by_usual * may_lead * (mean_gain > quick)
    store(race["mean_gain"], mean_gain)
    store(race["wealth"], wealth)
    store(race["suspicion"], larger(suspicion, 1.0))
    if any_of(wealth > tuning.lead_margin):
        richest = race["against"][LEADER] = _richest(race["wealth"])
        store(race["wealth"], wealth / race["wealth"][richest])
    if not any_of(suspicion > tuning.lead_margin):
        race["against"][USUAL] = race["against"][LEADER]
    return any_of(suspicion * race["floor"] > 1.0)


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
