"""The guard: who acts next, the rule or the learner, judged by the rewards really received.

Each unit's time is cut into *stretches*. A coin with odds o gives a stretch to the learner, and
otherwise to the rule. With b any forecast of the rule's reward that was made without knowing how
the coin fell, the gain over the rule is estimated by

    Σ (r − b) over the learner's steps  −  o · Σ (r − b) over the rule's steps.

That is unbiased however wrong b is, and exact when b is right. So a step function only sharpens
it, and no model is trusted. `stretches` sets the odds.
"""

import math
from typing import NamedTuple

from driftrl.agents.guard.stretches import (
    LEARNER,
    LEASHED_STRETCHES,
    RULE,
    SIGMAS,
    begin_stretch,
    close_stretch,
)
from driftrl.core.arrays import Records, records
from driftrl.jit.compile import part
from driftrl.jit.random import Random

DEFAULT_MAX_LOSS = 0.02
# The rest of the allowance absorbs the last loss, which is seen only after it has happened.
_SPENT_SHARE = 0.75
_STAKED_TRADES, _LOANED_STEPS = 24, 750
_SIZE_MEMORY, _LEAST_RECENT = 2000.0, 1000.0


class Ticket(NamedTuple):
    """One decision's part in the ledger, to be handed back with its reward."""

    acting: int
    arm: int  # whose stretch it is; the rule finishes a learner's stretch that has lost too much
    stretch: int
    weight: float
    expected: float  # the guard's own addition to the forecast of the rule's reward
    is_last: bool


class Modelled(NamedTuple):
    """What a model of the mechanics says of one step's reward."""

    baseline: float  # had the rule run all along
    taken: float  # of the step that was really taken
    moves_are_right: bool  # it has lately foretold each next state exactly


NO_MODEL = Modelled(math.nan, math.nan, False)


class Standing(NamedTuple):
    """Totals over the steps that were guarded."""

    in_control: str
    learner_share: float
    steps: int
    gain: float
    interval: tuple[float, float]
    allowance: float
    wait: int  # about how many steps the allowance must grow for before the learner may act


@part
class Guard(NamedTuple):
    books: Records
    ledgers: Records  # of all time, and of late
    arms: Records
    random: Random

    @staticmethod
    def new(max_loss: float, random: Random, is_informed: bool = False) -> "Guard":
        """An informed learner has a step function, so its first actions are no blind tries."""
        books = ("max_loss", "steps", "stretches", "pending", "odds", "largest", "last_lead")
        start = ("outings", "trades", "stake")
        flags = ("is_informed", "is_corrected", "has_model")
        arms = ("steps", "size", "lead", "stretches", "mean", "variance")
        guard = Guard(
            records(
                1, **dict.fromkeys((*books, *start, *flags), float), agreement=float, distance=float
            ),
            records(2, gain=float, allowance=float, exposure=float, unmatched=float),
            records(2, **dict.fromkeys(arms, float)),
            random,
        )
        guard.books["max_loss"], guard.books["is_informed"] = max_loss, is_informed
        return guard

    def choose(self, turns: Records, state: int, width: int) -> Ticket:
        """`width` is the number of machines that share these turns."""
        turn, books = turns[0], self.books[0]
        if turn["left"] <= 0:
            begin_stretch(self, turns, width)
        turn["left"] -= 1
        turn["age"] += 1
        bit = 1 << (state % 63)
        if turn["left"] < turn["measured"]:
            turn["home"] |= bit
        elif turn["arm"] == RULE and bit & (turn["home"] | turn["earlier_home"]):
            turn["patience"] = 0
        elif turn["left"] == turn["measured"] and turn["patience"] > 0:
            turn["patience"] -= 1
            turn["left"] += 1
        acting = RULE
        if turn["arm"] == LEARNER:
            turn["is_cut"] |= self.slack() < 0
            acting = RULE if turn["is_cut"] else LEARNER
        books["pending"] += acting
        weight = -turn["weight"] if turn["left"] < turn["measured"] else 1.0
        return Ticket(
            acting, turn["arm"], turn["stretch"], weight, turn["expected"], turn["left"] == 0
        )

    def drop(self, ticket: Ticket) -> None:
        """For a decision whose reward will never be counted."""
        self.books[0]["pending"] = max(0.0, self.books[0]["pending"] - ticket.acting)

    def enter(self, turns: Records, ticket: Ticket, reward: float, said: Modelled) -> None:
        """A unit's rewards must come in the order of its decisions."""
        turn, books, arm = turns[0], self.books[0], self.arms[ticket.acting]
        self.drop(ticket)
        books["has_model"] = not math.isnan(said.baseline)
        baseline, modelled = (said.baseline, said.taken) if books["has_model"] else (0.0, 0.0)
        # If the model's moves are right, the rule's two runs differ only by where the learner left
        # this one. That part is known, so the odds need not multiply its noise.
        inherited = modelled - baseline if said.moves_are_right and ticket.weight <= 0 else 0.0
        baseline += inherited
        books["steps"] += 1
        books["largest"] = max(books["largest"], abs(reward))
        lead = reward - baseline - ticket.expected
        if ticket.acting == LEARNER or ticket.weight <= 0:
            arm["steps"] += 1
            rate = 1 / min(arm["steps"], _SIZE_MEMORY)
            arm["size"] += rate * (abs(reward) - arm["size"])
            arm["lead"] += rate * (lead - arm["lead"])
        if ticket.acting == LEARNER and reward != 0 and books["trades"] < _STAKED_TRADES:
            books["trades"] += 1
            books["stake"] += abs(reward)
        # A rule that earns exactly nothing would allow nothing, so the learner's size stands in.
        size = self.arms[RULE]["size"] or self.arms[LEARNER]["size"]
        kept = 1 - 1 / max(_LEAST_RECENT, books["steps"] / 16)
        self.ledgers[1]["gain"] *= kept
        self.ledgers[1]["allowance"] *= kept
        self.ledgers[1]["exposure"] *= kept**2
        self.ledgers[1]["unmatched"] *= kept
        for index in range(2):
            self.ledgers[index]["gain"] += ticket.weight * lead + inherited
            self.ledgers[index]["exposure"] += ticket.weight**2
            self.ledgers[index]["unmatched"] += ticket.weight
            self.ledgers[index]["allowance"] += books["max_loss"] * size
        if ticket.stretch != turn["open_stretch"]:
            close_stretch(self, turns)
            turn["open_stretch"], turn["open_arm"] = ticket.stretch, ticket.arm
        turn["lead"] += lead
        if ticket.arm == RULE and ticket.weight > 0:
            books["last_lead"] += lead
        if ticket.arm == ticket.acting and (ticket.arm == LEARNER or ticket.weight <= 0):
            turn["total"] += reward - (modelled if ticket.arm == LEARNER else baseline)
            turn["count"] += 1
        if ticket.is_last:
            close_stretch(self, turns)

    def note_correction(self) -> None:
        """The step function was wrong and has been replaced, so its past errors are no guide."""
        learner = self.arms[LEARNER]
        learner["stretches"] = learner["mean"] = learner["variance"] = 0.0
        self.books[0]["is_corrected"] = True

    def slack(self) -> float:
        """What may still be lost, by the best estimate, once outstanding decisions have come in."""
        learner, ledger, books = self.arms[LEARNER], self.ledgers[0], self.books[0]
        risk = max(0.0, -learner["lead"]) + self.arms[RULE]["size"] / (1 + learner["steps"] / 8)
        credit = max(_SPENT_SHARE * ledger["allowance"], self.loan())
        return ledger["gain"] + credit - books["pending"] * risk

    def loan(self) -> float:
        """What a learner with a step function may risk at once: it must buy before it sells."""
        books, size = self.books[0], self.arms[RULE]["size"]
        if not books["is_informed"] or books["max_loss"] == 0:
            return 0.0
        if size == 0:  # The rule does nothing, as with an idle battery.
            return books["stake"] if books["trades"] >= _STAKED_TRADES else math.inf
        return 0.0 if books["is_corrected"] else books["max_loss"] * size * _LOANED_STEPS

    def reserve(self) -> float:
        """The slack that a stretch needs. A loser saves up for a run long enough to learn from."""
        books = self.books[0]
        if books["is_informed"] and not books["is_corrected"]:
            return 0.0
        is_blind = self.arms[LEARNER]["steps"] == 0
        # The next stretch on a leash strays twice as far, and with no model just as blindly.
        is_doubling = 0 < books["outings"] < LEASHED_STRETCHES and not books["has_model"]
        loss = books["largest"] if is_blind else max(0.0, -books["last_lead"])
        return 4 * loss if is_doubling else 2 * loss

    def variance(self) -> float:
        """Of a step's share in a stretch's unforeseen reward; more while stretches are few."""
        rule, learner = self.arms[RULE], self.arms[LEARNER]
        # A model that starts to fail shows it long before the rule's rare stretches do.
        larger = max(rule["variance"], self.books[0]["has_model"] * learner["variance"])
        return larger * (1 + 4 / max(1.0, rule["stretches"] - 1))

    def doubt(self, ledger: int) -> float:
        """The gain's margin of error: each step's noise, and the error in the rule's mean."""
        sums, measured = self.ledgers[ledger], max(1.0, self.arms[RULE]["steps"])
        exposure = sums["exposure"] + sums["unmatched"] ** 2 / measured
        return SIGMAS * math.sqrt(self.variance() * exposure)

    def persistence(self) -> float:
        books = self.books[0]
        return min(1.0, max(0.0, books["agreement"] / (books["distance"] + 1e-300)))

    def is_losing_lately(self) -> bool:
        recent = self.ledgers[1]
        return recent["gain"] + max(recent["allowance"], self.loan()) + self.doubt(1) < 0

    def has_handed_over(self) -> bool:
        return self.books[0]["odds"] > 1 and self.slack() >= 0

    def standing(self) -> Standing:
        books, ledger = self.books[0], self.ledgers[0]
        gain, share = float(ledger["gain"]), float(books["odds"] / (1 + books["odds"]))
        margin = self.doubt(0)
        growth = _SPENT_SHARE * books["max_loss"] * self.arms[RULE]["size"]
        shortfall = self.reserve() - self.slack()
        is_waiting = shortfall > 0 and growth > 0 and not books["odds"]
        return Standing(
            "learner" if self.has_handed_over() else "rule",
            share,
            int(books["steps"]),
            gain,
            (gain - margin, gain + margin),
            float(ledger["allowance"]),
            math.ceil(min(shortfall / growth, 1e18)) if is_waiting else 0,
        )
