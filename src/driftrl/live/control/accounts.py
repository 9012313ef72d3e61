"""Counting each outcome: against the step function, against the forecast, and against the rule."""

import math
from dataclasses import dataclass, field
from typing import Any

from driftrl.agents.forecast.learner import ForecastLearner
from driftrl.agents.guard.ledger import NO_MODEL, Guard, Modelled, Ticket
from driftrl.core.arrays import Records
from driftrl.core.errors import InputError
from driftrl.jit.compile import kernel
from driftrl.jit.random import Random, uniform
from driftrl.live.control.credence import Recall, is_beyond
from driftrl.live.control.mechanics import Chances, allowed_now, chances_of, rule_action
from driftrl.live.control.status import StepTally
from driftrl.live.control.units import Entry, Outcome, Unit
from driftrl.systems.rules import Rule
from driftrl.systems.system import System

_RIGHT_MOVES = 1e-3  # the mean error of the next state, in levels


@kernel
def _choose(guard: Guard, turn: Records, state: int) -> Ticket:
    return guard.choose(turn, state, 1)


@kernel
def _count(guard: Guard, turn: Records, ticket: Ticket, reward: float, said: Modelled) -> None:
    guard.enter(turn, ticket, reward, said)


@kernel
def draw(random: Random) -> float:
    return uniform(random)


@dataclass
class Accounts:
    system: System
    rule: Rule | None
    guard: Guard | None
    random: Random
    learner: ForecastLearner
    tally: StepTally = field(default_factory=StepTally)
    recall: Recall = field(default_factory=Recall)
    _choose: Any = None
    _count: Any = None
    _draw: Any = None

    def ticket(self, unit: Unit, position: list[float]) -> Ticket | None:
        if self.guard is None:
            return None
        state = self.system.nearest_state(position)
        self._choose = self._choose or _choose.bind(self.guard, unit.turn, state)
        return self._choose(self.guard, unit.turn, state)

    def drop(self, entry: Entry) -> None:
        if self.guard and entry.ticket:
            self.guard.drop(entry.ticket)

    def count(self, unit: Unit, entry: Entry, outcome: Outcome) -> None:
        system, said = self.system, NO_MODEL
        assert entry.readings is not None
        inputs = {
            name: outcome.readings[name] for name in system.inputs if name in outcome.readings
        }
        student = self.learner.student
        try:
            if system.step_call and len(inputs) == len(system.inputs):
                chances = chances_of(system, entry.readings | inputs, outcome.action)
                modelled, is_match = self.tally.add(system, chances, outcome)
                # Where the step function lists chances, only many outcomes can tell if it is right.
                if not is_match or len(chances) > 1:
                    student.progress.is_doubted = True
                if entry.ticket and not student.is_learned:
                    baseline = self._shadow_reward(unit, entry, inputs)
                    # Trusting only the sure steps of a system with chances would pick among states.
                    self.recall.has_chances |= len(chances) > 1
                    is_checked = system.state.keys() <= outcome.readings.keys()
                    is_checked &= not self.recall.has_chances
                    is_right = is_checked and self.tally.state_error < _RIGHT_MOVES
                    said = Modelled(baseline, modelled, is_right)
            if entry.ticket and student.is_learned:
                said = self._learned_rewards(unit, entry, inputs, outcome)
        except InputError as error:
            # The outcome is real whatever the model makes of it, so it must still be counted.
            self.tally.failure, unit.shadow = str(error), None
        if self.guard and entry.ticket:
            said, reward = self._believed(unit, entry.ticket, said, outcome.reward)
            counted = self.guard, unit.turn, entry.ticket, reward, said
            self._count = self._count or _count.bind(*counted)
            self._count(*counted)

    def _believed(
        self, unit: Unit, ticket: Ticket, said: Modelled, reward: float
    ) -> tuple[Modelled, float]:
        assert self.guard
        recall, is_learned = self.recall, self.learner.student.is_learned
        largest = self.guard.books[0]["largest"]
        # A step function that gave this reward may well say that the rule would have fared worse.
        if is_beyond(said.baseline if is_learned else said.taken, reward, largest):
            unit.shadow = None
            return Modelled(recall.baseline, recall.baseline, False), reward
        recall.note_baseline(said.baseline)
        is_wild = is_beyond(reward, said.taken, largest, recall.excused)
        is_learners_loss = ticket.weight > 0 and reward < said.taken
        if is_wild and not (is_learned or is_learners_loss) and self.tally.has_held():
            recall.excused = reward
            return said, said.taken
        return said, reward

    def _shadow_step(
        self, unit: Unit, entry: Entry, inputs: dict[str, Any]
    ) -> tuple[dict[str, Any], int]:
        """The rule's readings and action in the model. What really happened must never steer it."""
        system = self.system
        assert self.rule
        assert entry.readings is not None
        readings = dict(entry.readings if unit.shadow is None else unit.shadow)
        for name in system.signals:
            readings[name] = entry.readings[name]
        position = [levels.position(readings[levels.name]) for levels in system.levels]
        allowed = allowed_now(system, readings, position)
        if entry.veto and (allowed & entry.veto).any():
            allowed = allowed & entry.veto
        action = rule_action(system, self.rule, readings, allowed)
        readings.update(inputs)
        unit.shadow = readings
        return readings, action

    def _shadow_reward(self, unit: Unit, entry: Entry, inputs: dict[str, Any]) -> float:
        readings, action = self._shadow_step(unit, entry, inputs)
        chances = chances_of(self.system, readings, action)
        if len(chances) == 1:
            readings.update(chances[0][2])
            return chances[0][1]
        self.recall.has_chances = True
        readings.update(self._drawn(chances))
        return sum(chance * reward for chance, reward, _ in chances)

    def _learned_rewards(
        self, unit: Unit, entry: Entry, inputs: dict[str, Any], outcome: Outcome
    ) -> Modelled:
        """The shadow's reward and the real step's, by the planner's pages, which cost little."""
        assert entry.readings is not None
        system, scribe = self.system, self.learner.scribe
        self._draw = self._draw or draw.bind(self.random)
        for_cell, for_levels, for_outcome = (self._draw(self.random) for _ in range(3))
        shadow, action = self._shadow_step(unit, entry, inputs)
        real = entry.readings | inputs
        outside = [real.get(name, math.nan) for name in system.outside]
        cell = self.learner.written_cell(outside, for_cell)
        ruled, actual = (
            [int(each.position(state[each.name]) + for_levels) for each in system.levels]
            for state in (shadow, real)
        )
        baseline, after = scribe.read(cell, ruled, action, for_outcome)
        modelled, _ = scribe.read(cell, actual, outcome.action, for_outcome)
        # The guard reads an error as a sign that the baseline is failing, which a probe's is not.
        if modelled == -math.inf or not self.learner.student.is_sure(actual, outcome.action):
            modelled = outcome.reward
        # The pages may forbid at a node an action that is allowed between two.
        if baseline == -math.inf:
            return NO_MODEL
        for levels, place in zip(system.levels, after, strict=True):
            shadow[levels.name] = levels.values[place]
        return Modelled(float(baseline), float(modelled), False)

    def _drawn(self, chances: Chances) -> Any:
        left = draw(self.random)
        for chance, _, after in chances:
            left -= chance
            if left < 0:
                return after
        return chances[-1][2]
