"""Who acts next. `Agent`, `Controller` and `compare` all go through `choose` and `enter`.

Each unit has a *rank* between 0 and 1, which is its place in the queue for the learner. The learner
takes a unit while the account's balance covers the *stake* for that many units, and keeps it until
the balance falls to half of that. While evidence is needed, the last ranks stay with the rule. A
fleet keeps its ranks, so whole units are held back. A few units move to another for each block.

A learner with no model starts on a *leash*. In each of its first turns it may stray from the rule's
actions by as much as in all before, and the rule then runs for a block to show what that did.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from driftrl.core.arrays import Records, records
from driftrl.guard.account import BLOCK, DEFAULT_MAX_LOSS, UNIT_FIELDS, Account, Modelled, rest_of
from driftrl.jit.compile import part
from driftrl.jit.random import Random, uniform

# The share of ranks that the rule keeps while evidence is needed.
TEST_SHARE = 0.1
# Multiples of the golden ratio spread evenly between 0 and 1, with no long gaps.
_GOLDEN = (math.sqrt(5) - 1) / 2

# A turn is the learner's, or else the rule's for one of these reasons.
STARTING, LEARNER, PAUSED, OUTSIDE, RESTING, TESTING, SPENT, OUTSTANDING, QUEUED = range(9)
FREE = -1
# What someone did in place of a decision.
FOLLOWED, TOOK_THE_RULES, TOOK_ANOTHER = range(3)


def new_units(count: int) -> Records:
    """`last` is the number of its latest decision, and `left` the steps left in its block."""
    fields = dict.fromkeys(
        ("decisions", "last", "rank", "left", "leash", "share", *UNIT_FIELDS), float
    )
    return records(count, **fields, turn=np.int64, override=np.int64)


class Outcome(NamedTuple):
    turn: int  # what `choose` said
    reward: float
    is_followed: bool  # whether the action that was taken is the one that was decided
    is_rules: bool  # whether it is the one that the rule asked for


@part
class Guard(NamedTuple):
    """A unit is given as an array of one record. Its outcomes must come in order."""

    account: Account
    counts: Records
    random: Random

    @staticmethod
    def new(max_loss: float, random: Random, has_model: bool = False) -> "Guard":
        """`pending` counts the learner's outstanding decisions, and `awaited` all of them."""
        fields = dict.fromkeys(
            ("decisions", "arrivals", "width", "pending", "awaited", "strayed"), float
        )
        counts = records(1, **fields)
        counts["width"] = 1
        return Guard(Account.new(max_loss, has_model), counts, random)

    def choose(self, units: Records, forced: int) -> int:
        """The turn, which is `forced` unless that is FREE."""
        unit, counts = units[0], self.counts[0]
        counts["decisions"] += 1
        if unit["last"]:
            gap = counts["decisions"] - unit["last"]
            counts["width"] += (gap - counts["width"]) / (gap + counts["width"])
        else:
            unit["rank"] = counts["arrivals"] * _GOLDEN % 1
            counts["arrivals"] += 1
        if unit["left"] <= 0:
            unit["left"] = self.account.block() * (1 + uniform(self.random))
            if unit["last"] and counts["width"] * TEST_SHARE < 1:
                unit["rank"] = (unit["rank"] + _GOLDEN) % 1
        unit["left"] -= 1
        unit["last"] = counts["decisions"]
        unit["turn"] = self.turn(unit) if forced == FREE else forced
        if unit["turn"] == LEARNER and unit["leash"] < 1:
            is_free = self.account.books[0]["has_model"] or counts["strayed"] > BLOCK
            unit["leash"] = math.inf if is_free else max(1.0, counts["strayed"])
        unit["decisions"] += 1
        is_acting = unit["turn"] == LEARNER and unit["override"] == FOLLOWED
        unit["share"] += (is_acting - unit["share"]) / min(unit["decisions"], BLOCK)
        self.hold(unit["turn"], 1)
        return unit["turn"]

    def stray(self, units: Records, distance: float) -> None:
        """The learner has chosen an action this far from the rule's, which the leash must allow."""
        units[0]["leash"] -= distance
        self.counts[0]["strayed"] += distance

    def turn(self, unit: Any) -> int:
        account, counts = self.account, self.counts[0]
        if account.wait_to_start():
            return STARTING
        if unit["leash"] < 1 and rest_of(unit) < account.block() and unit["age"]:
            return RESTING
        if unit["rank"] > 1 - TEST_SHARE and account.needs_evidence():
            return TESTING
        cover = account.balance() * (2 if unit["turn"] == LEARNER else 1)
        if cover < self.stake(1.0):
            return SPENT
        # A block of decisions whose outcomes are not in is as much at risk as one more unit.
        if cover < self.stake(1 + counts["pending"] / BLOCK):
            return OUTSTANDING
        # However large the balance, a fleet is handed over in waves.
        place = unit["rank"] * (counts["width"] - 1)
        is_reached = place < max(1.0, counts["width"] / BLOCK) * self.experience()
        return LEARNER if is_reached and cover >= self.stake(1 + place) else QUEUED

    def stake(self, units: float) -> float:
        """Half the advance for each unit while the learner is untried, or twice its worst fall."""
        books = self.account.books[0]
        usual = DEFAULT_MAX_LOSS / max(DEFAULT_MAX_LOSS, books["max_loss"])
        untried = usual * self.account.advance() / 2 / self.experience()
        return max(untried * units, 2 * self.account.worst_fall())

    def experience(self) -> float:
        return 1 + self.account.books[0]["tried"] / BLOCK

    def enter(self, units: Records, outcome: Outcome, model: Modelled) -> float:
        """NaN or, for a disputed outcome, how far its reward lies above the rule's."""
        unit = units[0]
        if not outcome.is_followed:
            unit["override"] = TOOK_THE_RULES if outcome.is_rules else TOOK_ANOTHER
        elif not (outcome.turn == LEARNER and outcome.is_rules):
            unit["override"] = FOLLOWED
        is_ruled = outcome.is_rules and (outcome.turn != LEARNER or unit["override"] != FOLLOWED)
        self.hold(outcome.turn, -1)
        is_missed = self.account.is_wild(outcome.reward - model.taken)
        if is_missed or (model.is_suspect and self.account.is_wild(model.baseline)):
            unit["age"] = unit["age"] if is_ruled else max(1.0, unit["steps"])
            rules_reward = self.account.usual_reward() if is_missed else model.baseline
            return self.account.dispute(unit, outcome.reward, rules_reward)
        self.account.enter(unit, outcome.reward, is_ruled, model, self.counts[0]["width"])
        return math.nan

    def drop(self, turn: int) -> None:
        """For a decision whose outcome will never be counted."""
        self.hold(turn, -1)
        self.account.books[0]["unknown"] += 1

    def hold(self, turn: int, count: int) -> None:
        """Add to the decisions that are outstanding."""
        self.counts[0]["pending"] += count * (turn == LEARNER)
        self.counts[0]["awaited"] += count

    def strike(self, units: Records, lead: float) -> None:
        """Take back what `enter` returned for a disputed outcome."""
        books = self.account.books[0]
        books["disputed_loss"] -= max(0.0, -lead)
        books["disputed_gain"] -= max(0.0, lead)
        books["largest_disputed"] = 0.0
        units[0]["gain"] -= min(0.0, lead)
