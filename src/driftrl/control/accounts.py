"""Counting each outcome: against the step function, the constraints and the rule."""

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from driftrl.control.choices import Action
from driftrl.control.forecasting.glitches import weigh_glitches
from driftrl.control.forecasting.history import INSTANT
from driftrl.control.learner import Learner
from driftrl.control.planning.prices import add_step, new_sums
from driftrl.control.shadows import Shadows
from driftrl.control.tally import StepTally
from driftrl.control.understudy import Understudy
from driftrl.control.units import Entry, Outcome, State, Unit
from driftrl.core.arrays import Records
from driftrl.core.errors import InputError
from driftrl.core.seeds import Stream
from driftrl.guard import guard as guarding
from driftrl.guard.account import BLOCK, WILD, Modelled
from driftrl.guard.guard import Guard, new_units
from driftrl.guard.records import cleared, count_unknown, has_left_rule, is_explained
from driftrl.guard.storing import reopened
from driftrl.jit.compile import foresee, kernel
from driftrl.jit.random import new_random
from driftrl.systems.outcomes import Chances
from driftrl.systems.rules import Rule
from driftrl.systems.space import plain_number

_MOST_DISPUTES = 100
_NO_MODEL, _FAILED = Modelled(), Modelled(math.nan)


class Dispute(NamedTuple):
    """An outcome that lies far from all others, and from the step function's."""

    unit: str
    reward: float
    lead: float  # as the guard returned it
    instant: float | None = None  # of its step, if the history holds that


@kernel
def _choose(guard: Guard, unit: Records, forced: int) -> int:
    return guard.choose(unit, forced)


@kernel
def _enter(guard: Guard, unit: Records, outcome: guarding.Outcome, model: Modelled) -> float:
    return guard.enter(unit, outcome, model)


class Accounts:
    """With no rule there is no guard, and only the step function and the constraints are
    checked."""

    def __init__(self, learner: Learner, rule: Rule | None, max_loss: float) -> None:
        system, self._learner = learner.system, learner
        self.system, self.random = system, new_random(learner.seed, Stream.NOISE)
        self.tally, self.disputes, self.missed = StepTally(), dict[int, Dispute](), 0.0
        coins = new_random(learner.seed, Stream.GUARD)
        self.guard = Guard.new(max_loss, coins, bool(system.step)) if rule else None
        if self.guard:
            entered = guarding.Outcome(0, 0.0, True, True), _NO_MODEL
            foresee(_choose, self.guard, new_units(1), 0)
            foresee(_enter, self.guard, new_units(1), *entered)
        self.understudy = Understudy(system, rule) if rule else None
        self.shadows = None
        if self.understudy and system.step:
            self.shadows = Shadows(learner.choices, self.understudy, self.random)

    def turn(self, unit: Unit, forced: int) -> int:
        assert self.guard
        return _choose.bound(self.guard, unit.guarded, forced)(self.guard, unit.guarded, forced)

    def hold(self, entry: Entry, count: int) -> None:
        """Take a decision out of the guard's books with −1, or put it back with 1."""
        if self.guard and entry.ruling:
            self.guard.hold(entry.ruling.turn, count)

    def drop(self, unit: Unit, entry: Entry) -> None:
        """Its outcome is given up, and the shadows take their step on the latest inputs."""
        if self.guard and entry.ruling:
            self.guard.drop(entry.ruling.turn)
            self._modelled(unit, entry, Outcome(math.nan, {}, entry.action))
        unit.expected = None

    def count(self, unit: Unit, entry: Entry, outcome: Outcome) -> None:
        model = self._modelled(unit, entry, outcome)
        if self.guard and (ruling := entry.ruling):
            taken = outcome.action == entry.action, outcome.action == ruling.ruled
            entered = (
                self.guard,
                unit.guarded,
                guarding.Outcome(ruling.turn, outcome.reward, *taken),
                model,
            )
            if not math.isnan(lead := _enter.bound(*entered)(*entered)):
                rows = unit.history.between(entry.step, entry.step + 1)
                self.disputes[entry.decision.id] = Dispute(
                    entry.unit, outcome.reward, lead, *rows[:, INSTANT].tolist()
                )
                if len(self.disputes) > _MOST_DISPUTES:
                    del self.disputes[next(iter(self.disputes))]
            elif outcome.is_guessed and has_left_rule(unit.guarded):
                count_unknown(self.guard)

    def strike(self, id: int, unit_named: Callable[[str], Unit]) -> Dispute:
        if self.guard is None or id not in self.disputes:
            raise InputError(
                f"the outcome of decision {id} is not disputed, so it cannot be struck out. "
                f"Disputed: {', '.join(map(str, self.disputes)) or 'none'}"
            )
        dispute = self.disputes.pop(id)
        self.guard.strike(unit_named(dispute.unit).guarded, dispute.lead)
        self.tally.strike(dispute.reward)
        return dispute

    def note_failure(self, message: str) -> None:
        self.tally.failure = message

    def clear(self, units: Collection[Unit]) -> None:
        """Decisions that are outstanding stay so, and count in the new accounts."""
        assert self.guard
        self.guard = cleared(self.guard, [unit.guarded for unit in units])
        self.disputes, self.missed = {}, 0.0
        for unit in units:
            unit.baseline = unit.rerun = unit.dry = unit.expected = None
            unit.missed = 0.0

    def start_on_another_step(self) -> None:
        """What was known of the old step function's errors says nothing of the new one's."""
        self.tally = StepTally()
        if self.guard and not is_explained(self.guard):
            self.guard = reopened(self.guard, bool(self.system.step))

    def dry_state(self, unit: Unit) -> State | None:
        """Where the dry run stands now, if the outcomes that are not in bring the latest inputs."""
        assert self.shadows
        state = unit.dry
        for entry in unit.queue:
            if not entry.ruling or entry.ruling.dry_action is None:
                state = None
                continue
            inputs = self._likely_inputs(unit) | (entry.outcome.readings if entry.outcome else {})
            inputs = {name: inputs[name] for name in self.system.inputs}
            state = state or {name: entry.ruling.asked[name] for name in self.system.state}
            state = self.shadows.move(state, entry, inputs, entry.ruling.dry_action)[1]
        return state

    def reward_of(self, unit: Unit, entry: Entry, seen: State, action: Action) -> float:
        """By the step function, for an outcome that was reported without one."""
        inputs = self._likely_inputs(unit) | {x: seen[x] for x in self.system.inputs if x in seen}
        try:
            chances = self.system.outcomes(
                (entry.readings or {}) | inputs | self._learner.choices.parts(action)
            )
        except InputError as error:
            self.tally.failure = str(error)
            return 0.0
        return sum(chance * reward for chance, reward, _ in chances)

    def _modelled(self, unit: Unit, entry: Entry, outcome: Outcome) -> Modelled:
        system = self.system
        if not system.step_call or entry.readings is None:
            return _NO_MODEL
        is_whole = outcome.reward == outcome.reward and unit.history.is_whole(entry.step)
        inputs = {}
        for name in system.inputs:
            if name in outcome.readings:
                inputs[name] = outcome.readings[name]
            else:
                inputs[name], is_whole = self._likely_inputs(unit)[name], False
        readings = {**entry.readings, **inputs, **self._learner.choices.parts(outcome.action)}
        try:
            chances = system.outcomes(readings)
            taken = self._checked(unit, readings, chances, outcome) if is_whole else chances[0][1]
            is_suspect = not is_whole and weigh_glitches(
                unit.history.between(entry.step, entry.step + 1),
                is_refuted=abs(taken) > WILD * abs(outcome.reward),
            )
            if self.shadows is None or entry.ruling is None:
                return _NO_MODEL
            model = self._shadowed(unit, entry, outcome, inputs, chances, taken, is_whole)
            return model._replace(is_suspect=True) if is_suspect else model
        except InputError as error:
            # The outcome is real whatever the model makes of it, so a loss must still be charged.
            self.tally.failure, unit.baseline, unit.rerun, unit.dry = str(error), None, None, None
            return _FAILED

    def _checked(self, unit: Unit, readings: State, chances: Chances, outcome: Outcome) -> float:
        """Return the reward of the listed outcome that is nearest to what happened."""
        taken, is_match = self.tally.add(self.system, chances, outcome.reward, outcome.readings)
        unit.misses += (1 - is_match - unit.misses) / BLOCK
        # Where the step function lists chances, only many outcomes can tell if it is right.
        if not is_match or len(chances) > 1:
            self._learner.student.doubt()
        if self.system.constraints:
            excesses = self.system.excesses(readings)
            unit.sums = new_sums(len(excesses)) if unit.sums is None else unit.sums
            add_step(unit.sums, self._learner.pooled_sums, np.array(excesses), outcome.reward)
        return taken

    def _shadowed(
        self,
        unit: Unit,
        entry: Entry,
        outcome: Outcome,
        inputs: State,
        chances: Chances,
        taken: float,
        is_whole: bool,
    ) -> Modelled:
        assert self.shadows
        assert entry.ruling
        space, ruling, expected = self.system.state_space, entry.ruling, unit.expected
        is_foreseen = expected is None or expected[0].items() <= ruling.asked.items()
        is_foreseen = is_foreseen or not all(space.gaps(x, ruling.asked) for x in expected or ())
        unit.expected = [after for _, _, after in chances]
        is_ruled = outcome.action == ruling.ruled
        baseline, rerun = self.shadows.follow(unit, entry, inputs, is_ruled)
        if ruling.dry_action is None:
            unit.dry = None
        else:
            state = unit.dry or {name: ruling.asked[name] for name in self.system.state}
            reward, unit.dry = self.shadows.move(state, entry, inputs, ruling.dry_action)
            unit.missed += (missed := reward - (taken if is_ruled else baseline.reward))
            self.missed += missed
        is_vouched = is_whole and is_foreseen and baseline.is_sure
        has_chances = baseline.has_chances or len(chances) > 1
        return Modelled(taken, baseline.reward, rerun, is_vouched, has_chances)

    def _likely_inputs(self, unit: Unit) -> State:
        trial = dict(zip(self.system.given, self.system.trial_point.tolist(), strict=True))
        return {name: plain_number(trial[name]) for name in self.system.inputs} | unit.latest
