"""Runs of the step function beside the real system, on the same outside readings.

A unit has up to three. In the *baseline* the rule has run all along. In the *rerun* it has run
since it last took the unit over, which shows what the model gets wrong about it. In the *dry run*
the learner acts while it is paused.
"""

from dataclasses import dataclass
from typing import NamedTuple

from driftrl.control.choices import Action, Choices
from driftrl.control.understudy import Understudy
from driftrl.control.units import Entry, Ruling, Run, State, Unit
from driftrl.guard.records import has_left_rule
from driftrl.jit.compile import kernel
from driftrl.jit.random import Random, uniform


@kernel
def _draw(random: Random) -> float:
    return uniform(random)


class Shadowed(NamedTuple):
    reward: float  # its mean, if the step function lists chances
    run: Run
    is_sure: bool  # whether the answer was surely the rule's
    has_chances: bool


@dataclass
class Shadows:
    choices: Choices
    understudy: Understudy
    random: Random

    def follow(
        self, unit: Unit, entry: Entry, inputs: State, is_ruled: bool
    ) -> tuple[Shadowed, float]:
        """Move the rule's runs one step. Return the baseline's step, and the rerun's reward."""
        ruling, understudy = entry.ruling, self.understudy
        assert ruling
        real = Run(
            {x: ruling.asked[x] for x in self.choices.system.state}, unit.answer or ruling.answer
        )
        is_faithful = understudy.is_faithful(ruling.asked, ruling.answer)
        first, again = unit.baseline or real, unit.rerun or real
        # Where the baseline stands as the real system does, the real answer is its answer too.
        is_real = first.state == real.state and (is_faithful or not has_left_rule(unit.guarded))
        baseline = self._ruled(first, entry, ruling, inputs, is_faithful, is_real)
        rerun, unit.baseline, unit.rerun = 0.0, baseline.run, None
        if is_ruled:
            step = (
                baseline
                if again == first
                else self._ruled(again, entry, ruling, inputs, is_faithful, False)
            )
            rerun, unit.rerun = step[:2]
        if not is_faithful:
            understudy.learn(ruling.asked, real.answer, ruling.answer)
        unit.answer = ruling.answer
        return baseline, rerun

    def move(
        self, state: State, entry: Entry, inputs: State, action: Action
    ) -> tuple[float, State]:
        """One step of the dry run."""
        readings = (entry.readings or {}) | state
        return self.step(
            readings | inputs, self.choices.nearest(action, readings, entry.veto) or action
        )[:2]

    def step(self, readings: State, action: Action) -> tuple[float, State, bool]:
        """The mean reward, a draw of the next state, and whether there were others."""
        chances = self.choices.system.outcomes(readings | self.choices.parts(action))
        if len(chances) == 1:
            return chances[0][1], chances[0][2], False
        left, drawn = _draw(self.random), chances[-1][2]
        for chance, _, after in chances:
            if (left := left - chance) < 0:
                drawn = after
                break
        return sum(chance * reward for chance, reward, _ in chances), drawn, True

    def _ruled(
        self,
        run: Run,
        entry: Entry,
        ruling: Ruling,
        inputs: State,
        is_faithful: bool,
        is_real: bool,
    ) -> Shadowed:
        readings = ruling.asked | run.state
        answer = ruling.answer
        action = ruling.ruled
        is_sure = True
        if not is_real:
            answer, is_sure = self.understudy.answer(readings, run.answer, is_faithful)
            action = self.choices.nearest(answer, readings, entry.veto) or answer
        reward, after, has_chances = self.step(readings | inputs, action)
        return Shadowed(reward, Run(after, answer), is_sure, has_chances)
