"""Who gets a unit's next stretch, and what the last one has taught.

The odds are the highest at which the estimated gain stays within the allowance, and its lower
confidence bound within twice the allowance. A learner that is estimated to be ahead keeps at least
even odds, unless it has been losing of late.

A loss may come long after its cause. So the start of a rule's stretch that follows the learner is
charged to the learner. At even odds or less, it lasts until the system is *home*, in a state where
the rule has lately been by itself. And a learner with no step function starts on a *leash*: its
first stretch may stray one setting from the rule's actions, and each further one twice as far.
"""

import math
from typing import Any

import numpy as np

from driftrl.core.arrays import Records, records
from driftrl.jit.compile import compiled_apart
from driftrl.jit.random import uniform

RULE, LEARNER = 0, 1
SIGMAS = 2.0
# The lower confidence bound may lie this many allowances further down.
_DOUBTED_SHARE = 0.85
_MOST_ODDS, _ODDS_IN_DOUBT = 32.0, 0.125
_FIRST_LENGTH, _LEAST_LENGTH = 8, 24
_HINT_KEPT = 0.7
# These count stretches.
_FIRST_STRETCHES, LEASHED_STRETCHES, _LONGEST_WAY_HOME = 3, 6, 32
_STRETCH_MEMORY, _MEAN_MEMORY, _HOME_MEMORY = 100.0, 16.0, 32


def new_turn() -> Records:
    """One unit's present stretch, and the one whose rewards are coming in."""
    whole = ("age", "stretch", "arm", "left", "measured", "is_cut", "open_stretch", "open_arm")
    real = ("weight", "expected", "total", "count", "lead", "last_surprise", "leash")
    # The homes are the states that the rule met of late, and before that: a bit each, modulo 63.
    homing = ("home", "earlier_home", "patience", "outings")
    return records(1, **dict.fromkeys(whole + homing, np.int64), **dict.fromkeys(real, float))


@compiled_apart
def begin_stretch(guard: Any, turns: Records, width: int) -> None:
    turn, books, rule = turns[0], guard.books[0], guard.arms[RULE]
    length, odds = width * _FIRST_LENGTH, 0.0
    is_back = turn["arm"] == LEARNER and turn["leash"] < math.inf
    if is_back:
        books["outings"] = max(books["outings"], turn["outings"] + 1)
    if rule["stretches"] >= _FIRST_STRETCHES:
        # Longer stretches inherit less from each other, and shorter ones are more alike.
        length = width * max(_LEAST_LENGTH, int(2 * (turn["age"] / width) ** (1 / 3)))
        slack = guard.slack()
        margin = slack + _DOUBTED_SHARE * guard.ledgers[0]["allowance"]
        room = (margin**2 - guard.doubt(0) ** 2) / SIGMAS**2
        # The room is spread over the stretches to come, so that one bad draw does not use it up.
        cost = 1.5 * guard.variance() * length * (4 + books["stretches"] / 8)
        if slack >= guard.reserve() and not is_back:
            most = min(_MOST_ODDS, books["stretches"])
            odds = most if room >= most * cost else max(0.0, room) / (cost + 1e-300)
            # Past doubt never shrinks, so a learner that seems ahead must be able to outgrow it.
            odds = max(odds, 1.0 if guard.ledgers[0]["gain"] > 0 else 0.0)
        if guard.is_losing_lately():
            odds = min(odds, _ODDS_IN_DOUBT)
    inherited = length // 3 if turn["arm"] == LEARNER else 0
    weight = (odds * length + inherited) / (length - inherited)
    turn["arm"] = LEARNER if uniform(guard.random) * (1 + odds) < odds else RULE
    turn["stretch"] += 1
    if turn["home"] and turn["stretch"] % _HOME_MEMORY == 0:
        turn["earlier_home"], turn["home"] = turn["home"], 0
    is_homing = turn["arm"] == RULE and inherited and odds <= 1
    turn["patience"] = _LONGEST_WAY_HOME * length if is_homing else 0
    is_leashed = books["outings"] < LEASHED_STRETCHES and not books["is_informed"]
    turn["outings"] = books["outings"]
    turn["leash"] = 2.0 ** books["outings"] if is_leashed else math.inf
    turn["left"], turn["is_cut"], turn["weight"] = length, False, weight
    turn["measured"] = 0 if turn["arm"] == LEARNER else length - inherited
    turn["expected"] = rule["mean"] + guard.persistence() * turn["last_surprise"]
    books["stretches"] += 1
    books["odds"] = odds


@compiled_apart
def close_stretch(guard: Any, turns: Records) -> None:
    """Learn what such a stretch earns beyond the model, and how well that can be foreseen."""
    turn, books = turns[0], guard.books[0]
    if turn["count"] and turn["open_arm"] == LEARNER:
        books["last_lead"] = turn["lead"]
    turn["lead"] = 0.0
    if turn["count"] == 0:
        return
    arm, last = guard.arms[turn["open_arm"]], turn["last_surprise"]
    surprise = turn["total"] / turn["count"] - arm["mean"]
    arm["stretches"] += 1
    arm["mean"] += surprise / min(arm["stretches"], _MEAN_MEMORY)
    if arm["stretches"] > 1:
        miss = turn["count"] * (surprise - guard.persistence() * last) ** 2
        arm["variance"] += (miss - arm["variance"]) / min(arm["stretches"] - 1, _STRETCH_MEMORY)
        # Each stretch of the rule is direct evidence, which outdates the learner's hints.
        guard.arms[LEARNER]["variance"] *= _HINT_KEPT if turn["open_arm"] == RULE else 1.0
        kept = 1 - 1 / _STRETCH_MEMORY
        books["agreement"] = kept * books["agreement"] + surprise * last
        books["distance"] = kept * books["distance"] + max(last**2, 0.5 * surprise**2)
        turn["last_surprise"] = surprise
    turn["total"] = turn["count"] = 0.0
