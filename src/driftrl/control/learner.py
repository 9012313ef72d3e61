"""The learner: a forecaster, the dynamics and a planner, joined for one unit at a time."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from driftrl.control import contracts
from driftrl.control.choices import Action, Choices, Veto
from driftrl.control.constants import TINY
from driftrl.control.contracts import Planner, Policy, Question
from driftrl.control.dynamics.student import Student
from driftrl.control.forecasting.ahead import Ahead
from driftrl.control.forecasting.forecast import OwnForecast
from driftrl.control.forecasting.forecaster import Forecaster
from driftrl.control.forecasting.form import Period
from driftrl.control.forecasting.history import (
    MOST_ROWS,
    TOLD,
    VALUE,
    Moment,
    cells,
)
from driftrl.control.forecasting.outside import UsersForecast
from driftrl.control.forecasting.schedule import DAY, coming_moments, coming_steps
from driftrl.control.planning.choosing import Planners, suits_a_grid
from driftrl.control.planning.grid.planner import GridPolicy
from driftrl.control.planning.prices import new_sums, prices_of
from driftrl.control.tabular import Tabular
from driftrl.control.times import KnownReadings, Time, as_given
from driftrl.control.units import State, Unit
from driftrl.core.arrays import Floats
from driftrl.core.errors import InputError
from driftrl.systems.grid import Grid
from driftrl.systems.system import System

# Of two decisions that are this share of the usual pace apart, one with no outcome is no step.
_SAME_STEP = 0.1
_YEAR_5000 = 9.6e10  # in seconds
_NO_PRICES = np.zeros(0)


class Outlook(NamedTuple):
    """Where a decision falls in its unit's time, and what will come. It has changed nothing yet."""

    own: OwnForecast
    forecast: OwnForecast | UsersForecast
    ahead: Ahead | None
    time: Time


class Parts(NamedTuple):
    """What a user has brought in the place of ours."""

    forecaster: contracts.Forecaster | None = None
    planner: Planner | None = None


class Learner:
    def __init__(self, system: System, period: Period | None, seed: int, parts: Parts) -> None:
        self.system, self.choices, self.seed, self.parts = system, Choices(system), seed, parts
        self.grid = Grid(system) if suits_a_grid(system) else None
        self.student, self.known = Student(system, self.grid), KnownReadings(system)
        self.forecaster = Forecaster(
            len(system.drivers), len(system.drivers) - len(system.inputs), period
        )
        self.planners = Planners(system, self.student.dynamics, parts.planner)
        is_tabular = self.grid and not (system.step or system.given or parts.planner)
        self.tabular = (
            Tabular(self.grid, self.student.experience, seed) if self.grid and is_tabular else None
        )
        self.time = Time(Moment(0.0, 0.0))  # the latest, which shows the form that times take
        self.pooled_sums = new_sums(len(system.constraints))

    def check_timing(self, time: Time | None, is_timed: bool) -> None:
        forecaster = self.forecaster
        if time is not None and not is_timed:
            raise InputError("time must be given from the first decision on, and was not")
        if forecaster.period and forecaster.period.is_seconds:
            if not is_timed:
                raise InputError("period is a duration, so decisions need a time")
            if time is not None and time.moment.instant > _YEAR_5000:
                raise InputError(
                    f"time counts seconds, and {time.moment.instant:.0f} is past the year 5000. "
                    "If it is in milliseconds, divide it by 1000"
                )

    def outlook(
        self,
        unit: Unit,
        time: Time | None,
        readings: State,
        told: Ahead | None,
        excuse: Callable[[str], None] | None = None,
    ) -> Outlook:
        """With an `excuse` to tell, our forecaster stands in for a user's that fails."""
        history, forecaster, pace = unit.history, self.forecaster, self.forecaster.cycle.pace
        self.check_timing(time, forecaster.is_timed)
        signals = [readings.get(name, math.nan) for name in self.system.signals]
        time = time or self._next_time(unit)
        step, elapsed, ahead = history.count, 1, unit.ahead
        if step and forecaster.is_timed:
            step, elapsed = self._place(unit, time.moment)
        if ahead:
            steps = self._steps_from(unit, ahead.moment, time.moment) if forecaster.is_timed else 1
            ahead = ahead.later(steps, time.moment if steps else ahead.moment)
        is_news = told is not None and told.adds_to(ahead)
        if told is not None:
            ahead = told._replace(moment=time.moment).over(ahead)
        known = partial(self.known.at, like=time, pace=pace) if self.system.known else None
        if known:
            signals = [*known(*np.array(time.moment)[:, None])[0].tolist(), *signals]
        row = forecaster.row_at(time.moment, signals)
        if believed := ahead and self._believed(unit, ahead, row):
            cells(row, TOLD)[:] = believed.values[0]
        own = OwnForecast(
            forecaster, history, step, row, believed, known, time.zone, self.seed, elapsed, is_news
        )
        if self.parts.forecaster is None:
            return Outlook(own, own, ahead, time)
        rows = np.vstack([history.between(0, step), row])
        labels = partial(self.labels, like=time)
        return Outlook(
            own,
            UsersForecast(own, self.parts.forecaster, self.system, rows, labels, excuse),
            ahead,
            time,
        )

    def question(
        self, unit: Unit, outlook: Outlook, state: list[float], settings: State, is_final: bool
    ) -> Question:
        prices = _NO_PRICES
        if self.system.constraints:
            prices = prices_of(
                new_sums(len(self.system.constraints)) if unit.sums is None else unit.sums,
                self.pooled_sums,
            )
        numbers = np.array(list(settings.values()), np.float64) if settings else _NO_PRICES
        return Question(
            np.array(state),
            self.student.dynamics,
            outlook.forecast,
            numbers,
            prices,
            unit.memory,
            is_final,
        )

    def plan_one(self, question: Question) -> Policy:
        return self.tabular.plan(question) if self.tabular else self.planners.plan(question)

    def plan(self, questions: list[Question]) -> list[Policy]:
        return (
            [self.tabular.plan(x) for x in questions]
            if self.tabular
            else self.planners.plan_many(questions)
        )

    def open(self, unit: Unit, outlook: Outlook, memory: Floats | None) -> None:
        """The decision has been made, so its step joins the unit's history."""
        own, forecast, unit.ahead, self.time = outlook
        unit.memory, unit.foreseen = memory, forecast.put_on_record(unit.foreseen)
        self.forecaster.open(unit.history, own.step, own.row)

    def choose(
        self,
        policy: Policy,
        state: list[float],
        readings: State,
        veto: Veto | None,
        reach: Floats | None,
        is_final: bool,
    ) -> Action | None:
        """The best permitted action or, while the dynamics are in doubt, maybe a probe.

        `reach` is 0 for each listed action that the guard's leash allows, and −∞ for the others.
        """
        choices, prober = self.choices, self.student.prober
        if self.tabular:
            return self.tabular.choose(state, readings, veto, reach, choices, is_final)
        if not isinstance(policy, GridPolicy):
            return choices.nearest(
                tuple(np.asarray(policy.action, np.float64).ravel().tolist()), readings, veto
            )
        worth = policy.worth if reach is None else np.maximum(policy.worth, -1 / TINY) + reach
        best = choices.best(worth, readings, veto)
        if prober and self.grid and best is not None:
            nearest = int(self.grid.nearest_state(np.array(state)[:, None])[0])
            greedy, best = best, choices.best(prober.hopes(nearest, worth), readings, veto)
            if is_final and best is not None:
                prober.note(nearest, best, best != greedy)
        return None if best is None else choices.actions[best]

    def learn(self, step: list[float]) -> None:
        """A row of experience, without its era."""
        if self.tabular:
            self.tabular.add(step)
        else:
            self.student.add(step)

    def strike(self, reward: float) -> None:
        """Forget the step that had this reward, which is like no other."""
        self.student.strike(reward)
        self.study()

    def study(self) -> None:
        """Learn at once from rows that were added to the experience."""
        if self.tabular:
            self.tabular.replay()
        else:
            self.student.study(at_once=True)

    def labels(self, instants: Floats, walls: Floats, like: Time) -> Any:
        """A pandas index of these times, in the form in which the user gives them."""
        import pandas as pd

        pace = self.forecaster.cycle.pace
        if like.is_date and like.zone and pace < DAY:
            return pd.to_datetime(instants, unit="s", utc=True).tz_convert(like.zone).rename("time")
        if like.is_date:
            days = pd.to_datetime(walls, unit="s").rename("time")
            return days.tz_localize(like.zone, np.ones(len(days), bool), "shift_forward")
        return pd.Index(
            [as_given(x, x, like, pace) for x in instants.tolist()],
            name="time" if self.forecaster.is_timed else "step",
        )

    def _next_time(self, unit: Unit) -> Time:
        """For a decision with no time. A new unit joins the others, if they keep real time."""
        history, forecaster = unit.history, self.forecaster
        if not forecaster.is_timed:
            return Time(Moment(steps := float(history.count), steps))
        if not history.count:
            return self.time._replace(
                moment=Moment(*(each + forecaster.cycle.pace for each in self.time.moment))
            )
        last, pace = history.moment(history.count - 1), forecaster.cycle.pace
        leads = coming_steps(history, last.wall, pace, 2)
        coming = coming_moments(last, pace, 2, leads, self.time.zone)
        return self.time._replace(moment=Moment(*coming[1].tolist()))

    def _place(self, unit: Unit, moment: Moment) -> tuple[int, int]:
        """The number of its step, and how many steps have passed since the unit's last."""
        history, near = unit.history, _SAME_STEP * self.forecaster.cycle.pace
        step, last = history.count, history.moment(history.count - 1)
        if history.final < step and not history.is_closed(step - 1):
            is_stray = (
                step - history.dropped > 1
                and abs(last.instant - history.moment(step - 2).instant) < near
            )
            step -= is_stray or abs(moment.instant - last.instant) < near
        return step, self._steps_from(unit, last, moment)

    def _steps_from(self, unit: Unit, earlier: Moment, moment: Moment) -> int:
        pace = self.forecaster.cycle.pace
        gap = (
            moment.wall - earlier.wall
            if math.isnan(earlier.instant)
            else moment.instant - earlier.instant
        )
        if unit.history.count < 3 and gap > 0 and self.forecaster.rows < 3:
            return 1
        paces = round(min(max(0.0, gap / pace), MOST_ROWS))
        leads = (
            coming_steps(unit.history, moment.wall - paces * pace, pace, paces + 1)
            if paces > 1
            else None
        )
        return paces if leads is None else max(1, int(np.searchsorted(leads, paces)))

    def _believed(self, unit: Unit, ahead: Ahead, row: Floats) -> Ahead:
        """An unheard-of value that was told and did not come discredits what else was told.

        For a signal that is the present step's value, and for an input the last step's.
        """
        forecaster, told = self.forecaster, ahead.values[0].tolist()
        came, n_seen = cells(row, VALUE).tolist(), forecaster.n_seen
        if unit.ahead and unit.history.count:
            last = unit.history.rows[-1]
            told[n_seen:] = unit.ahead.values[0, n_seen:].tolist()
            came[n_seen:] = cells(last, VALUE)[n_seen:].tolist()
        for driver, (said, value) in enumerate(zip(told, came, strict=True)):
            if forecaster.is_unheard_of(driver, said) and abs(said - value) > abs(said) / 2:
                ahead = ahead.without(driver)
        return ahead
