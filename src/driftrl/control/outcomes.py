"""What an outcome does: it closes its step, teaches the learner, and is counted in its turn."""

import math
from collections import OrderedDict
from collections.abc import Sequence

import numpy as np

from driftrl.control.accounts import Accounts
from driftrl.control.arguments import Report
from driftrl.control.constants import PRIOR_ROWS, SAMPLE
from driftrl.control.fleet import Fleet
from driftrl.control.inference import explaining_bounds
from driftrl.control.learner import Learner
from driftrl.control.units import MAX_PENDING, Entry, Outcome, State, Unit
from driftrl.systems.space import plain_number

Bounds = tuple[float, float]


class Outcomes:
    """A unit's outcomes are counted in order. One that is missing is waited for while later ones
    come in, for the `patience`: twice as many as any outcome has been late by, within bounds."""

    def __init__(self, learner: Learner, accounts: Accounts, fleet: Fleet) -> None:
        self._system, self._learner = learner.system, learner
        self._accounts, self._fleet = accounts, fleet
        self.pending: OrderedDict[int, Entry] = OrderedDict()
        self.observed, self.reward, self.patience = 0, 0.0, PRIOR_ROWS
        self.begun = 0  # the outcomes that got as far as changing something

    def expect(self, unit: Unit, entry: Entry) -> None:
        """It takes the place of an earlier decision at the same step."""
        if unit.queue and unit.queue[-1].step == entry.step:
            self._accounts.hold(unit.queue.pop(), -1)
        self.pending[entry.decision.id] = entry
        unit.queue.append(entry)
        unit.waiting.add(entry.decision.id)
        if len(self.pending) > MAX_PENDING:
            _, oldest = self.pending.popitem(last=False)
            if (unit := self._fleet.unit(oldest.unit)).queue and unit.queue[0] is oldest:
                self._accounts.drop(unit, unit.queue.popleft())
                self._count_in_order(unit)
            unit.waiting.discard(oldest.decision.id)

    def displace(self, unit: Unit, step: int) -> None:
        """The decisions at this step were stray calls, and a real step takes their row."""
        for id in unit.waiting:
            if self.pending[id].step == step:
                self.pending[id].step = -1
        if unit.queue and unit.queue[-1].step == -1:
            self._accounts.hold(unit.queue.pop(), -1)

    def observe(self, reports: Sequence[Report]) -> list[bool]:
        bounds = self._worked_back(reports)
        return [self._observe(each, bounds.get(each.id)) for each in reports]

    def strike(self, id: int) -> None:
        name, reward, _, instant = self._accounts.strike(id, self._fleet.unit)
        unit = self._fleet.unit(name)
        self.reward -= reward
        unit.reward -= reward
        if instant is not None:
            self._learner.forecaster.strike(unit.history, instant)
        self._learner.strike(reward)

    def finish(self, step: list[float], state: list[float] | None) -> None:
        """`state` is the next decision's, which supplies what `step` lacks of its next state."""
        if state:
            kept = len(step) - len(state)
            after = (x if x == x else y for x, y in zip(step[kept:], state, strict=True))
            step = [*step[:kept], *after]
            self._learner.student.doubt()
        self._learner.learn(step)

    def _worked_back(self, reports: Sequence[Report]) -> dict[int, Bounds]:
        """By id, the bounds of an input that alone was left out."""
        system, learner, ids, calls, seen = self._system, self._learner, [], [], []
        for id, reward, (values, state), action, _ in reports if system.step else ():
            lacking = 0
            for name in system.inputs:
                lacking += name not in values
            if lacking == 1 and (entry := self.pending.get(id)) and entry.readings is not None:
                ids.append(id)
                calls.append(self._call(entry, values, action))
                seen.append([reward, *state])
        if not ids:
            return {}
        columns = np.array(calls, np.float64).T, np.array(seen, np.float64).T
        low, high = explaining_bounds(
            system, learner.student.told, *columns, learner.forecaster.has_negative_inputs
        )
        return dict(zip(ids, zip(low.tolist(), high.tolist(), strict=True), strict=True))

    def _call(self, entry: Entry, after: State, action: Sequence[float] | None) -> list[float]:
        assert entry.readings is not None
        call, inputs = [*entry.state, *(action or entry.action)], self._system.inputs
        for name in self._system.given:
            call.append((after if name in inputs else entry.readings).get(name, math.nan))
        return call

    def _observe(self, report: Report, bounds: Bounds | None) -> bool:
        id, reward, (seen, after), action, censored = report
        if (entry := self.pending.pop(id, None)) is None:
            return False
        self.begun += 1
        unit, inputs, action = (
            self._fleet.unit(entry.unit),
            self._system.inputs,
            action or entry.action,
        )
        if bounds or censored:
            values, is_guessed = self._close_within(unit, entry.step, seen, bounds, censored)
            seen = {name: value for name, value in seen.items() if name not in censored}
        else:
            values, is_guessed = seen, False
            lower = [seen.get(name, math.nan) for name in inputs]
            self._learner.forecaster.close(unit.history, entry.step, lower, None)
        place = _place_of(unit, entry.step)
        is_told = reward == reward
        if not is_told:
            reward = self._accounts.reward_of(unit, entry, values, action)
        if id > unit.latest_id and inputs:
            unit.latest_id = id
            for name in inputs:
                if name in values:
                    unit.latest[name] = values[name]
        unit.waiting.discard(id)
        self.observed += 1
        self.reward += reward
        unit.counted += 1
        unit.reward += reward
        if entry.step >= 0 and (late := 2 * (unit.history.count - entry.step)) > self.patience:
            self.patience = min(SAMPLE // 2, late)
        if entry.readings is not None and is_told:
            self._learn(unit, entry, self._call(entry, seen, action), reward, after, place)
        if place >= 0 and (queued := unit.queue[place]).outcome is None:
            if queued is not entry:
                self._accounts.hold(queued, -1)
                self._accounts.hold(entry, 1)
                unit.queue[place] = entry
            entry.outcome = Outcome(reward, values, action, is_guessed)
            unit.observed += 1
            self._count_in_order(unit)
        return True

    def _close_within(
        self, unit: Unit, step: int, seen: State, bounds: Bounds | None, censored: Sequence[str]
    ) -> tuple[State, bool]:
        """Return the readings with a draw for each input that is only bounded, and if any is."""
        inputs, (low, high) = self._system.inputs, bounds or (math.nan, math.nan)
        lower = [seen.get(name, low) for name in inputs]
        upper = [math.inf if name in censored else seen.get(name, high) for name in inputs]
        self._learner.forecaster.close(unit.history, step, lower, upper)
        drawn = zip(inputs, unit.history.drawn(step, lower), strict=True)
        guessed = {name: plain_number(value) for name, value in drawn if value == value}
        exact = {name: value for name, value in seen.items() if name not in censored}
        return guessed | exact, bool(np.less(lower, upper).any())

    def _learn(
        self,
        unit: Unit,
        entry: Entry,
        call: list[float],
        reward: float,
        after: list[float],
        place: int,
    ) -> None:
        if not math.isnan(sum(call)) and unit.history.is_whole(entry.step):
            self._learner.student.note_call(call, self.observed)
        elif self._system.step:
            return  # A reading that was forecast, or worked back, is no evidence about `step`.
        if not self._system.state_space.brought_inside(entry.state)[1]:
            return
        step = [*call, reward, *after]
        if not math.isnan(sum(after)):
            self._learner.learn(step)
        elif place + 1 == len(unit.queue) and place >= 0:
            unit.unfinished = step
        else:
            later = unit.queue[place + 1] if place >= 0 else None
            self.finish(step, later.state if later and later.follows else None)

    def _count_in_order(self, unit: Unit) -> None:
        queue = unit.queue
        while queue and (queue[0].outcome or unit.observed > self.patience):
            entry = queue.popleft()
            if entry.outcome:
                unit.observed -= 1
                self._accounts.count(unit, entry, entry.outcome)
            else:
                self._accounts.drop(unit, entry)


def _place_of(unit: Unit, step: int) -> int:
    """In the unit's queue, or −1."""
    queue = unit.queue
    place = step - queue[0].step if queue and step >= 0 else -1
    if place < 0 or (place < len(queue) and queue[place].step == step):
        return max(-1, place)
    return next((x for x, each in enumerate(queue) if each.step == step), -1)
