"""The one decision loop: what a checked decision does, live or in a simulation.

A batch is weighed whole before any of it is entered, so a refusal changes nothing.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftrl.control.accounts import Accounts
from driftrl.control.arguments import Request
from driftrl.control.choices import Action
from driftrl.control.contracts import Policy, Question
from driftrl.control.fleet import Fleet
from driftrl.control.learner import Learner, Outlook
from driftrl.control.outcomes import Outcomes
from driftrl.control.units import MAX_PENDING, Decision, Entry, Ruling, State, Unit
from driftrl.core.errors import InputError
from driftrl.guard.guard import FREE, LEARNER, OUTSIDE, PAUSED, SPENT
from driftrl.guard.records import leash_of
from driftrl.systems.rules import Rule
from driftrl.systems.space import plain_number


class Case(NamedTuple):
    """A request, with all that can be said of it before anything is changed."""

    request: Request
    unit: Unit
    outlook: Outlook
    readings: State  # all that is seen before acting
    is_inside: bool  # whether the state lies within its limits, or nearly
    is_filled: bool  # whether a signal was missing, and was forecast
    asked: State  # what the rule gets
    planned: State  # the readings that the learner plans for: a dry run has its own state
    state: list[float]  # that state, within its limits
    question: Question


class Loop:
    def __init__(self, learner: Learner, rule: Rule | None, max_loss: float) -> None:
        self.system, self.learner, self.rule = learner.system, learner, rule
        self.accounts, self.fleet = Accounts(learner, rule, max_loss), Fleet(learner)
        self.outcomes = Outcomes(learner, self.accounts, self.fleet)
        self.decisions = 0
        self.filled = self.outside_limits = 0  # signals that were missing, and states beyond limits
        self.begun = 0  # the calls that got as far as changing something

    def decide_one(self, request: Request) -> Decision:
        self._prepare((request.unit,), request)
        if request.time and (retry := self._retried(request)):
            return retry
        ruling = self._ruling(case := self.case(request, True))
        self.begun += 1
        return self._make(case, ruling, self.learner.plan_one(case.question), None)

    def decide(
        self, requests: Sequence[Request], recorded: Sequence[Decision] = ()
    ) -> list[Decision]:
        """`recorded` are decisions that other code has made for these requests, and that stand."""
        decisions, rest = list[Decision](), list(requests)
        if rest:
            self._prepare({each.unit for each in rest}, rest[0])
        while rest:
            # A unit's second decision depends on its first.
            names, count = set[str](), 0
            while count < len(rest) and rest[count].unit not in names:
                names.add(rest[count].unit)
                count += 1
            if count < len(rest) and not decisions:
                self._try_out(rest[count:])
            decisions += self._decide_apart(rest[:count], recorded[len(decisions) :])
            rest = rest[count:]
        return decisions

    def notice_edits(self) -> None:
        self.learner.known.forget()
        if self.learner.student.notice_edits(self.decisions):
            self.accounts.start_on_another_step()

    def case(self, request: Request, is_final: bool) -> Case:
        system, learner, (values, vector) = self.system, self.learner, request.readings
        unit, settings = self.fleet.unit(request.unit), self.fleet.settings_of(request.unit)
        excuse = self.accounts.note_failure if is_final and self.rule else None
        outlook = learner.outlook(unit, request.time, values, request.ahead, excuse)
        readings, is_filled = values | settings, False
        if system.known:
            readings |= zip(system.known, map(plain_number, outlook.own.seen()), strict=False)
        asked = unit.latest | readings
        for name in system.signals:
            if name not in values:
                expected = outlook.own.expected().item(0, system.drivers.index(name))
                readings[name], is_filled = plain_number(expected), True
                if self.rule and name not in self.rule.call.has_default:
                    asked[name] = readings[name]
        planned, (state, is_inside) = readings, system.state_space.brought_inside(vector)
        is_dry = is_final and self.accounts.shadows and self.fleet.is_paused(request.unit)
        if is_dry and (dry := self.accounts.dry_state(unit)):
            planned = readings | dry
            state = system.state_space.brought_inside(system.state_space.encode(dry))[0]
        question = learner.question(unit, outlook, state, settings, is_final)
        return Case(
            request, unit, outlook, readings, is_inside, is_filled, asked, planned, state, question
        )

    def choice(self, case: Case, policy: Policy, reach: np.ndarray | None = None) -> Action:
        """The learner's. Beyond the limits nothing may be allowed, and it then acts as at them."""
        choose, veto, is_final = self.learner.choose, case.request.veto, case.question.is_final
        if (action := choose(policy, case.state, case.planned, veto, reach, is_final)) is None:
            inside = case.planned | self.system.state_space.decode(case.state)
            action = choose(policy, case.state, inside, veto, reach, is_final)
        if action is None:
            raise _no_action(case)
        return action

    def enter(self, unit: Unit, entry: Entry) -> None:
        """A decision has been made, and awaits its outcome."""
        self.decisions += 1
        unit.decisions += 1
        self.outcomes.expect(unit, entry)
        self.fleet.use(entry.unit, unit, self.decisions - MAX_PENDING)

    def _prepare(self, names: Sequence[str] | set[str], first: Request) -> None:
        self.fleet.check_room(names, self.decisions - MAX_PENDING)
        self.notice_edits()
        self.learner.forecaster.start_clock(first.time is not None)

    def _try_out(self, requests: Sequence[Request]) -> None:
        """Raise now what they would raise later, as far as that can be told without effects."""
        for request in requests:
            case, understudy = self.case(request, False), self.accounts.understudy
            if self.rule and understudy and understudy.is_pure:
                self.rule.action(case.asked)

    def _decide_apart(
        self, requests: Sequence[Request], recorded: Sequence[Decision]
    ) -> list[Decision]:
        """For requests of different units."""
        retries, cases, rulings = [self._retried(each) for each in requests], [], []
        for index, (request, retry) in enumerate(zip(requests, retries, strict=True)):
            try:
                if retry is None:
                    cases.append(case := self.case(request, True))
                    rulings.append(self._ruling(case))
            except InputError as error:
                named = InputError(f"item {index}: {error}") if len(requests) > 1 else error
                raise named from error.__cause__
        self.begun += bool(cases)
        policies = self.learner.plan([each.question for each in cases]) if cases else []
        stands = iter([x for x, retry in zip(recorded, retries, strict=False) if retry is None])
        weighed = zip(cases, rulings, policies, strict=True)
        return [retry or self._make(*next(weighed), next(stands, None)) for retry in retries]

    def _retried(self, request: Request) -> Decision | None:
        unit = self.fleet.units.get(request.unit)
        if request.time is None or unit is None or not unit.queue:
            return None
        last = unit.queue[-1]
        if last.outcome or last.readings is None or last.step != unit.history.count - 1:
            return None
        readings = request.readings.values | self.fleet.settings_of(request.unit)
        is_same = (
            unit.history.moment(last.step).instant == request.time.moment.instant
            and all(last.readings.get(x, y) == y for x, y in readings.items())
            and (last.decision.by == "rule" or not self.fleet.is_paused(request.unit))
            and self.learner.choices.permits(last.action, last.readings, request.veto)
        )
        return last.decision if is_same else None

    def _ruling(self, case: Case) -> Ruling | None:
        choices, veto = self.learner.choices, case.request.veto
        if self.rule is None:
            is_limited = case.is_inside and (veto or self.system.allowed)
            if is_limited and not choices.has_any(case.readings, veto):
                raise _no_action(case)
            return None
        answer = self.rule.action(case.asked)
        ruled = choices.nearest(answer, case.readings, veto)
        if ruled is None and case.is_inside:
            raise _no_action(case)
        return Ruling(FREE, case.readings | case.asked, answer, ruled or answer)

    def _make(
        self, case: Case, ruling: Ruling | None, policy: Policy, stands: Decision | None
    ) -> Decision:
        request, unit, own, system = case.request, case.unit, case.outlook.own, self.system
        (values, state), ruling = (
            request.readings,
            ruling and self._turned(case, ruling, policy, stands),
        )
        if stands:
            action, decision = system.checked_action(stands.action), stands
        else:
            by = "rule" if ruling and ruling.turn != LEARNER else "learner"
            action = ruling.ruled if ruling and by == "rule" else self._led(case, policy, ruling)
            shown = system.action_of(self.learner.choices.parts(action))
            decision = Decision(self.decisions, shown, by)
        follows, is_new = own.elapsed == 1, own.step == unit.history.count
        if unit.unfinished and is_new:
            self.outcomes.finish(unit.unfinished, state if follows else None)
        if own.elapsed and not is_new:
            self.outcomes.displace(unit, own.step)
        self.learner.open(unit, case.outlook, policy.memory)
        self.filled += case.is_filled
        self.outside_limits += not case.is_inside
        unit.unfinished, unit.last = None, [*decision, values]
        step, readings, veto = own.step, case.readings, request.veto
        self.enter(
            unit,
            Entry(decision, request.unit, step, readings, state, action, follows, veto, ruling),
        )
        return decision

    def _turned(
        self, case: Case, ruling: Ruling, policy: Policy, stands: Decision | None
    ) -> Ruling:
        """With the guard's turn and, in a dry run, the learner's action."""
        is_paused = self.fleet.is_paused(case.request.unit)
        forced = PAUSED if is_paused else FREE if case.is_inside else OUTSIDE
        if stands:
            forced = LEARNER if stands.by == "learner" else SPENT
        turn = self.accounts.turn(case.unit, forced)
        dry_action = self.choice(case, policy) if is_paused and self.accounts.shadows else None
        return Ruling(turn, ruling.asked, ruling.answer, ruling.ruled, dry_action)

    def _led(self, case: Case, policy: Policy, ruling: Ruling | None) -> Action:
        guard, choices = self.accounts.guard, self.learner.choices
        if (
            not (guard and ruling)
            or self.system.step
            or (leash := leash_of(case.unit.guarded)) == math.inf
        ):
            return self.choice(case, policy)
        apart = choices.settings_apart(ruling.ruled)
        action = self.choice(case, policy, np.where(apart <= leash, 0.0, -np.inf))
        guard.stray(case.unit.guarded, min(leash, apart[choices.actions.index(action)]))
        return action


def _no_action(case: Case) -> InputError:
    return InputError(f"allowed leaves no action at {case.request.readings.values}")
