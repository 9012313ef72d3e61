"""The learner's account: its gain over the rule, and what it may still lose.

With r a step's reward and b the *baseline*, a model's reward for the rule had it run all along,

    gain = Σ (r − b) − excuse,

where the excuse is what the model leaves out of the rule's rewards. While the model explains the
outcomes but for noise, the excuse is 0. Otherwise it is the larger of two estimates.

- The *recent* one uses the rule's steps from half a block after the learner's last. It follows a
  changing world, but a cost that comes later than that fools it.
- The *clean* one waits as long again as the unit had run. No late cost spoils it, but it is slow.

So every unexplained loss is charged to the learner, until a long run of the rule excuses it.
"""

import math
import sys
from typing import Any, NamedTuple

from driftrl.core.arrays import Records, records
from driftrl.guard.confidence import boundary, studentised
from driftrl.guard.evidence import BATCH_FIELDS, Batches, Estimate
from driftrl.jit.compile import compiled, part

DEFAULT_MAX_LOSS = 0.02
# The share of the allowance that may be spent, since a loss is seen only after it has happened.
SPENDABLE = 2 / 3
# The advance is the allowance of this many steps, which is enough to buy before selling.
ADVANCE_STEPS = 750.0
# The shortest block of steps. Blocks grow as twice the square root of all steps so far.
BLOCK = 24.0
# A cost may be billed as many steps late as its unit is old, but at most this many blocks late.
LATEST_COST = 16.0
# An error this many times the largest reward so far may be a slip, and is kept apart.
WILD = 4.0
# Where the rule does next to nothing, the learner's income earns allowance, as does this of a cost.
COST_SHARE = 0.1
# Stands for a size of 0, so that amounts which are all multiples of it can still be compared.
_NOTHING = math.sqrt(sys.float_info.min)

# `age` counts a unit's steps up to the last that was not the rule's.
UNIT_FIELDS = "steps", "age", "gain", "allowance", "fall", "is_doubted", *BATCH_FIELDS
_TOTALS = "steps", "lead", "gain_power", "residual", "residual_power", "scatter", "unvouched"
_SIZES = "allowance", "rule_total", "rule_size", "tried", "tried_size", "tried_power", "income"
_FALLS = "fall", "worst", "excused"
_APART = "unknown", "drawn", "largest", "largest_disputed", "disputed_loss", "disputed_gain"
_CARRIED = "opening_steps", "opening_gain", "opening_margin"


class Modelled(NamedTuple):
    """What a model makes of one step's reward. With no model, these are the defaults."""

    taken: float = 0.0  # for the step that was taken
    baseline: float = 0.0  # for the rule, had it run all along
    rerun: float = 0.0  # for the rule, since it last took this unit over
    is_vouched: bool = False  # whether it had all else right: the state, and the rule's answer
    has_chances: bool = False  # whether it lists several outcomes, so that the baseline is a draw
    is_suspect: bool = False  # whether it was given a reading that may be a glitch


@compiled
def rest_of(unit: Any) -> Any:
    """The steps that the rule has taken in a row."""
    return unit["steps"] - unit["age"]


@part
class Account(NamedTuple):
    books: Records
    recent: Estimate
    clean: Estimate
    batches: Batches

    @staticmethod
    def new(max_loss: float, has_model: bool) -> "Account":
        fields = dict.fromkeys(("max_loss", *_TOTALS, *_SIZES, *_FALLS, *_APART, *_CARRIED), float)
        books = records(1, **fields, has_model=bool, is_explained=bool)
        books["max_loss"] = max_loss
        books["has_model"] = books["is_explained"] = has_model
        return Account(books, Estimate.new(), Estimate.new(), Batches.new())

    def block(self) -> float:
        return max(BLOCK, 2 * math.sqrt(self.books[0]["steps"]))

    def enter(
        self, unit: Any, reward: float, is_ruled: bool, model: Modelled, width: float
    ) -> None:
        """`width` is the number of units that are deciding."""
        books, excuse = self.books[0], self.weigh(unit, reward, is_ruled, model)
        gain = reward - model.baseline - excuse
        books["steps"] += 1
        books["lead"] += reward - model.baseline
        books["gain_power"] += gain**2
        books["residual"] += reward - model.taken
        books["residual_power"] += (reward - model.taken) ** 2
        books["unvouched"] += not model.is_vouched
        books["drawn"] += model.has_chances
        books["largest"] = max(books["largest"], abs(reward))
        books["is_explained"] = self.explains()
        unit["steps"] += 1
        if not is_ruled:
            unit["age"], size = unit["steps"], min(abs(model.taken), abs(reward))
            books["tried"] += 1
            books["tried_size"] += size
            books["tried_power"] += size**2
            books["income"] += max(reward, -COST_SHARE * reward)
        allowed = self.allow(model.baseline + excuse, width)
        unit["gain"] += gain
        unit["allowance"] += allowed
        books["fall"] = max(0.0, books["fall"] - gain - allowed)
        unit["fall"] = max(0.0, unit["fall"] - (model.taken - model.baseline) - allowed)
        # A unit that the model lost track of may have been damaged, and so may each of the others.
        unit["is_doubted"] = unit["is_doubted"] * (unit["fall"] > 0) or not model.is_vouched
        fall = unit["is_doubted"] * unit["fall"] * math.sqrt(width)
        fall = max(fall, 0.0 if books["is_explained"] else books["fall"])
        if fall > self.worst_fall():
            books["worst"], books["excused"] = fall, 0.0

    def weigh(self, unit: Any, reward: float, is_ruled: bool, model: Modelled) -> float:
        """Take the step as evidence if it is any, and return the excuse for it."""
        books, block, level = self.books[0], self.block(), self.recent.sums[0]["level"]
        is_settled = is_ruled and (unit["age"] == 0 or rest_of(unit) >= block / 2)
        excuse = reward - model.rerun if is_settled else level * (not books["is_explained"])
        if is_settled:
            if self.recent.sums[0]["steps"]:
                self.batches.add(unit, excuse, level, block)
            self.recent.add(excuse, block)
        else:
            unit["batch_steps"] = 0.0
            books["scatter"] += (reward - model.taken - excuse) ** 2
            if not books["is_explained"]:
                self.recent.skip(reward - model.taken)
        if is_settled and rest_of(unit) >= min(unit["age"], LATEST_COST * block):
            before = self.clean.total()
            self.clean.add(excuse, LATEST_COST * block)
            refund = before + excuse - self.clean.total()
            books["excused"] += refund
            books["fall"] -= max(0.0, refund)
        elif not books["is_explained"]:
            self.clean.skip(excuse)
        return excuse

    def allow(self, rules_reward: float, width: float) -> float:
        """A rule that does next to nothing would allow nothing, so one learner tops it up."""
        books = self.books[0]
        books["rule_total"] += rules_reward
        books["rule_size"] += abs(rules_reward)
        own = books["income"] / max(1.0, books["tried"]) / width
        size = max(abs(rules_reward), _NOTHING) + max(
            0.0, own - books["rule_size"] / books["steps"]
        )
        books["allowance"] += books["max_loss"] * size
        return books["max_loss"] * size

    def is_wild(self, error: float) -> bool:
        """NaN is the error of a step on which the model failed."""
        books = self.books[0]
        largest = max(books["largest"], books["largest_disputed"])
        return math.isnan(error) or abs(error) > WILD * largest > 0

    def usual_reward(self) -> float:
        """The rule's."""
        return self.books[0]["rule_total"] / max(1.0, self.books[0]["steps"])

    def dispute(self, unit: Any, reward: float, rules_reward: float) -> float:
        """Keep an outcome out of the evidence. Charge a loss, credit no gain, and return it."""
        books, lead = self.books[0], reward - rules_reward if unit["age"] else 0.0
        books["unknown"] += 1
        books["largest_disputed"] = max(books["largest_disputed"], abs(reward))
        books["disputed_loss"] += max(0.0, -lead)
        books["disputed_gain"] += max(0.0, lead)
        unit["gain"] += min(0.0, lead)
        return lead

    def is_sure(self) -> bool:
        """Whether the model's misses, other than in reward, are too few to outweigh noise."""
        books = self.books[0]
        return books["has_model"] and books["unvouched"] ** 2 <= books["steps"]

    def explains(self) -> bool:
        """Whether its errors in reward are noise too, over all steps and over the clean ones."""
        books, clean = self.books[0], self.clean.sums[0]
        if not self.is_sure():
            return False
        most = boundary(books["steps"]) ** 2
        is_noise = books["residual"] ** 2 <= most * books["residual_power"]
        return is_noise and (clean["level"] * clean["steps"]) ** 2 <= most * clean["power"]

    def unexcused(self) -> float:
        books = self.books[0]
        return books["opening_gain"] - books["disputed_loss"] + books["lead"] * (books["tried"] > 0)

    def gain(self) -> float:
        books = self.books[0]
        if books["is_explained"] or not books["tried"]:
            return self.unexcused()
        return self.unexcused() - max(self.clean.total(), self.recent.total())

    def standard_errors(self) -> tuple[float, float]:
        """Of the clean estimate and of the recent one."""
        books, variance, block = self.books[0], self.batches.variance(), self.block()
        clean = variance * self.clean.exposure(LATEST_COST * block) + books["scatter"]
        return math.sqrt(clean), math.sqrt(
            variance * self.recent.exposure(block) + books["scatter"]
        )

    def bounds(self, errors: float, clean_weight: float) -> tuple[float, float]:
        """The gain within so many standard errors. Those of the clean estimate have a weight."""
        books, clean, recent = self.books[0], self.clean.total(), self.recent.total()
        if books["is_explained"] or not books["tried"]:
            margin = errors * math.sqrt(books["residual_power"]) * (books["tried"] > 0)
            return self.unexcused() - margin, self.unexcused() + margin
        clean_error, recent_error = self.standard_errors()
        clean_error *= clean_weight
        # A rise that no clean step has seen may be what a late cost has left of a larger one.
        risen = max(0.0, self.clean.untested_gain() - math.hypot(clean_error, recent_error))
        untested = risen + self.recent.untested_gain()
        most = max(clean + errors * clean_error, recent + errors * recent_error + untested)
        least = min(clean - errors * clean_error, recent - errors * recent_error)
        return self.unexcused() - most, self.unexcused() - least

    def errors(self) -> float:
        """How many standard errors the confidence sequence spans on each side."""
        if self.books[0]["is_explained"] or (self.is_sure() and not self.has_moved()):
            return boundary(self.books[0]["steps"])
        return studentised(self.batches.worth())

    def has_moved(self) -> bool:
        """Whether the model's errors differ by much between the learner and the rule."""
        books, excuse = self.books[0], max(self.clean.total(), self.recent.total())
        return abs(books["residual"] - excuse) > books["allowance"]

    def needs_evidence(self) -> bool:
        """Whether much is unexplained, or a loss beyond the allowance cannot be ruled out."""
        if self.books[0]["is_explained"]:
            return False
        errors = self.errors()
        if self.has_moved() or errors == math.inf:
            return True
        return self.bounds(errors, 1.0)[0] + self.books[0]["allowance"] < 0

    def wait_to_start(self) -> float:
        """The rule first shows what the model leaves out, which is soon done if that is little."""
        books = self.books[0]
        is_close = books["has_model"] and books["residual_power"] <= books["allowance"] ** 2
        needed = 0.0 if books["tried"] else BLOCK / 4 if is_close else BLOCK
        return max(0.0, needed - books["steps"])

    def advance(self) -> float:
        """Weighting the learner's steps by their own size leaves out those in which it is idle."""
        books = self.books[0]
        size = max(books["rule_size"] / max(1.0, books["steps"]), _NOTHING)
        if books["tried_size"]:
            size = max(size, books["tried_power"] / books["tried_size"])
        return ADVANCE_STEPS * books["max_loss"] * size

    def balance(self) -> float:
        """What may still be lost. A late cost can hide only as far as the learner has acted."""
        books = self.books[0]
        credit = max(SPENDABLE * books["allowance"], books["has_model"] * self.advance())
        return self.bounds(1.0, books["tried"] / max(1.0, books["steps"]))[0] + credit

    def worst_fall(self) -> float:
        return max(0.0, self.books[0]["worst"] - max(0.0, self.books[0]["excused"]))
