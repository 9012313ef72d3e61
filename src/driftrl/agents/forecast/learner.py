"""The forecasting learner: keeps the compiled desk supplied, and does its chores."""

import math
from collections.abc import Hashable
from statistics import NormalDist
from typing import Any

import numpy as np

from driftrl.agents.forecast import desk as chores
from driftrl.agents.forecast.desk import Desk
from driftrl.agents.forecast.mechanics.probing import live_choose
from driftrl.agents.forecast.mechanics.student import Student
from driftrl.agents.forecast.outside.forecaster import LATEST_ROWS, Forecaster, Period
from driftrl.agents.forecast.outside.form import from_model, level_of, to_model
from driftrl.agents.forecast.outside.predictor import new_forecasts
from driftrl.agents.forecast.planning.backup import SMALL_SYSTEM, Values
from driftrl.agents.forecast.planning.lookahead import Plan, Question
from driftrl.agents.forecast.planning.pages import WANTED
from driftrl.agents.forecast.planning.scribe import Scribe
from driftrl.agents.forecast.planning.sweeping import Sweeper
from driftrl.core.arrays import Bools, Floats, records
from driftrl.systems.system import System

MAX_HORIZON = 1024
_CYCLES_AHEAD = 1.5
_MOST_PLAN_VALUES = 2**22
_SHORT_HORIZON = 2
# Long horizons have short steps, in which a plan goes stale more slowly.
_FRESH, _FRESH_BUDGET = 4, 128
_CATCH_UP_STEPS = 48
# Draws from the learned tails would feed those very tails, so a hidden input is taken as normal.
_NORMAL = np.array([NormalDist(0, 1.25).inv_cdf((rank + 0.5) / 100) for rank in range(100)])
_NODE_ROWS = 8192
# A fleet's whole history would hold up one decision for seconds.
_REPLAYED_IN_A_DECISION = 2**16
_SMALL_SYSTEM = 5000  # pairs


class ForecastLearner:
    """It plans with the system's step function until `student` is given experience against it."""

    def __init__(self, system: System, period: Period | None = None) -> None:
        self.system, self.student = system, Student(system)
        self.forecaster = Forecaster(len(system.signals), len(system.inputs), period)
        self.scribe = Scribe(system, self.student.outcomes)
        self.values = Values.new(system.n_states, system.n_actions, len(system.outside))
        self.sweeper = Sweeper.new(self.values, self.scribe.following)
        self.sweeper.catch_up(_CATCH_UP_STEPS)
        axes, n_actions = len(system.levels), system.n_actions
        self.question = Question(
            np.zeros(axes),
            self.scribe.strides,
            np.zeros(n_actions),
            new_forecasts(MAX_HORIZON + 2, len(system.outside)),
            np.zeros(n_actions),
            np.zeros(axes),
            np.zeros(axes + 1, np.int64),
            np.zeros(axes + 1),
        )
        whole = dict.fromkeys(
            ("rows", "review_at", "full_review_at", "chore", "longest_ahead"), np.int64
        )
        self.agenda = records(1, **whole, has_strayed=np.bool_)
        self.agenda["review_at"] = 1 if system.outside else 2**62
        self.plans: dict[Hashable, Plan] = {}
        self.nothing_ahead = np.empty((0, len(system.outside)))
        self._desk: tuple[Hashable, Desk] | None = None
        self._appraise: Any = None
        self._record: Any = None
        self._choose: Any = None

    def appraise(
        self, unit: Hashable, clock: float, signals: Floats, ahead: Floats
    ) -> tuple[int, Floats]:
        """Open a step. Return its number, and each action's worth at `question.position`."""
        if len(ahead) and len(ahead) > self.agenda[0]["longest_ahead"]:
            self.agenda["longest_ahead"] = len(ahead)
            self._replan()
        if self._appraise is None:
            self._appraise = chores.live_appraise.bind(self.desk(unit), clock, signals, ahead)
        while chore := self._appraise(self.desk(unit), clock, signals, ahead):
            self.do_chore(chore, unit, signals, ahead)
        return self.desk(unit).track.written() - 1, self.question.worth

    def record(self, unit: Hashable, step: int, inputs: Floats) -> None:
        if self._record is None:
            self._record = chores.live_record.bind(self.desk(unit), step, inputs)
        self._record(self.desk(unit), step, inputs)

    def study(self, at_once: bool = False) -> None:
        """Let the student read its new experience, and plan again if that changed its model."""
        if self.student.study(at_once):
            self.scribe.forget()
            if self.student.is_learned and not self.scribe.is_learned:
                self.scribe.is_learned = self.agenda["has_strayed"] = True
            # An earlier model's values may have drifted far apart, and would take long to wash out.
            if self.system.n_pairs <= _SMALL_SYSTEM:
                self.values.long_run[:] = 0.0
            self.sweeper.catch_up(_CATCH_UP_STEPS)
            self._replan()

    def choose(self, allowed: Bools) -> int:
        """After `appraise`: the best action or, while the mechanics are in doubt, maybe a probe."""
        worth = self.question.worth
        if self.student.is_learned or not self.system.step_call:
            asked = self.student.prober, self.question.position, worth, np.array(allowed)
            self._choose = self._choose or live_choose.bind(*asked)
            return int(self._choose(*asked))
        action = int(worth.argmax())
        if allowed[action]:
            return action
        options = np.flatnonzero(allowed)
        return int(options[worth[options].argmax()])

    def written_cell(self, outside: list[float], draw: float) -> int:
        """A cell near these readings, whose page the scribe can `read`."""
        cell = self.scribe.cell_near(outside, draw)
        if self.scribe.pages.page_of[cell] < 0:
            self.scribe.pages.page_of[cell] = WANTED
            self.do_chore(chores.PAGES, None, self.nothing_ahead, self.nothing_ahead)
        return cell

    def belief(
        self, unit: Hashable, step: int, reading: int
    ) -> tuple[Floats, Floats, Floats, bool]:
        """The reading's nodes, the values and chances forecast for `step`, and if it is whole."""
        model, lattice, rows = (
            self.forecaster.model,
            self.scribe.lattice,
            self.desk(unit).track.rows,
        )
        scale, expected = model.scales[reading], rows[step % len(rows), reading]["expected"]
        values = chances = np.empty(0)
        if model.tallies[reading]["count"] and np.isfinite(expected):
            mean = to_model(scale, expected)
            size = model.errors.size(reading, level_of(scale, mean))
            values = np.array([from_model(scale, each) for each in mean + size * _NORMAL])
            chances = np.full(len(values), 1 / len(values))
        return self.scribe.nodes[reading], values, chances, bool(lattice.axes[reading]["is_whole"])

    def forget(self, unit: Hashable) -> None:
        self.forecaster.tracks.pop(unit, None)
        self.plans.pop(unit, None)
        self._desk = None

    def desk(self, unit: Hashable) -> Desk:
        if self._desk is None or self._desk[0] != unit:
            if unit not in self.plans:
                self.plans[unit] = self.new_plan()
            scribe, forecaster = self.scribe, self.forecaster
            shared = scribe.lattice, scribe.pages, self.values, self.sweeper, self.question
            track = forecaster.track(unit)
            self._desk = unit, Desk(forecaster.model, *shared, self.agenda, track, self.plans[unit])
        return self._desk[1]

    def do_chore(self, chore: int, unit: Hashable, signals: Floats, ahead: Floats) -> None:
        self._desk = None
        if chore == chores.ROOM:
            self.forecaster.make_room(unit)
        elif chore == chores.PAGES:
            self.scribe.write_wanted()
            if len(self.scribe.following) != len(self.sweeper.following):
                self.restart_planning()
        elif chore == chores.REVIEW and not self._needs_review():
            self.agenda["review_at"] += LATEST_ROWS
        else:
            present = np.append(signals, np.full(len(self.system.inputs), np.nan))
            self.take_stock(chore == chores.REVIEW, present[None], ahead, _REPLAYED_IN_A_DECISION)

    def review(self) -> None:
        """Learn from the whole history now, since no decision is waiting."""
        kept = self.forecaster.rows_kept
        self.agenda["rows"] = max(self.agenda[0]["rows"], kept)
        self.take_stock(True, self.nothing_ahead, self.nothing_ahead, kept + 1)

    def take_stock(
        self, is_review_due: bool, present: Floats, ahead: Floats, most_replayed: int
    ) -> None:
        """Move the nodes, and review the forecaster if it is time or the readings outgrew it."""
        agenda, forecaster = self.agenda[0], self.forecaster
        values = np.concatenate([forecaster.recent_values(_NODE_ROWS), present])
        before = np.ptp(self.scribe.seen, axis=0)
        self.scribe.cover(values, ahead)
        agenda["has_strayed"], self._desk = False, None
        if is_review_due or (np.ptp(self.scribe.seen, axis=0) > 2 * before).any():
            forecaster.review(most_replayed)
            wait = max(1, forecaster.rows_kept // 2)
            agenda["full_review_at"] = agenda["rows"] + wait
            agenda["review_at"] = agenda["rows"] + min(wait, max(LATEST_ROWS, wait // 32))
            self.sweeper.catch_up(_CATCH_UP_STEPS)
            self._replan()

    def _needs_review(self) -> bool:
        agenda = self.agenda[0]
        return agenda["rows"] >= agenda["full_review_at"] or self.forecaster.is_outgrown()

    def restart_planning(self) -> None:
        self.sweeper = Sweeper.new(self.values, self.scribe.following)
        self.sweeper.catch_up(4 * _CATCH_UP_STEPS)
        self._replan()

    def _replan(self) -> None:
        self.plans.clear()
        self._desk = None

    def new_plan(self) -> Plan:
        system, cycle = self.system, self.forecaster.cycle
        is_small = system.n_pairs <= SMALL_SYSTEM
        horizon = max(
            math.ceil(_CYCLES_AHEAD * cycle.steps) if cycle.slots else _SHORT_HORIZON * is_small,
            int(self.agenda[0]["longest_ahead"]),
        )
        horizon = min(horizon, MAX_HORIZON, _MOST_PLAN_VALUES // system.n_states)
        return Plan.new(
            horizon, min(_FRESH, max(1, _FRESH_BUDGET // max(1, horizon))), system.n_states
        )
