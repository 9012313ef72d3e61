"""One unit's forecast at one decision, worked out only as far as it is asked for."""

from collections.abc import Callable
from typing import Any

import numpy as np

from driftrl.control.constants import PATHS
from driftrl.control.contracts import Laws
from driftrl.control.forecasting import looking
from driftrl.control.forecasting.ahead import Ahead
from driftrl.control.forecasting.forecaster import Forecaster
from driftrl.control.forecasting.form import level_of, to_model
from driftrl.control.forecasting.history import (
    DRAWN,
    INSTANT,
    TOLD,
    VALUE,
    WALL,
    History,
    Moment,
    cells,
    new_rows,
)
from driftrl.control.forecasting.schedule import coming_steps
from driftrl.core.arrays import Floats
from driftrl.jit.random import INCREMENT

# For the instants and wall-clock times of some steps, the known readings [steps, readings].
Known = Callable[[Floats, Floats], Floats]


class OwnForecast:
    """`row` is the history's row for the present step, whose number is `step`."""

    is_compiled = True
    __slots__ = (
        "_ahead", "_forecaster", "_history", "_key", "_known", "_outlook", "edition", "elapsed",
        "is_news", "period", "reach", "row", "step",
    )  # fmt: skip

    def __init__(
        self,
        forecaster: Forecaster,
        history: History,
        step: int,
        row: Floats,
        ahead: Ahead | None,
        known: Known | None,
        key: int,
    ) -> None:
        self._forecaster, self._history, self.step, self.row = forecaster, history, step, row
        self._ahead, self._known, self._key, self._outlook = ahead, known, key, row[:0]
        cycle, self.edition = forecaster.cycle, forecaster.edition
        self.period = cycle.steps if cycle.slots else 0.0
        self.reach = 0 if ahead is None else len(ahead.values)
        self.elapsed, self.is_news = 1, False

    def coming(self, steps: int) -> Floats:
        """Rows as in a history."""
        forecaster, row = self._forecaster, self.row
        rows, pace = new_rows(steps, forecaster.n_drivers), forecaster.cycle.pace
        leads = coming_steps(self._history, row[WALL], pace, steps) if forecaster.is_timed else None
        rows[:, : WALL + 1] = (
            row[: WALL + 1] + pace * (np.arange(steps) if leads is None else leads)[:, None]
        )
        if self._ahead:
            cells(rows, TOLD)[: self.reach] = self._ahead.values[:steps]
        if self._known:
            known = self._known(rows[:, INSTANT], rows[:, WALL])
            cells(rows, VALUE)[:, : known.shape[1]] = known
        rows[0] = row
        return rows

    def expected(self, steps: int = 1) -> Floats:
        """The central forecast, as [steps, drivers]."""
        return self._looked(steps)[:, :, looking.EXACT]

    def paths(self, steps: int, count: int) -> Floats:
        self._key = (self._key * int(INCREMENT) + 1) % 2**64
        paths = self._forecaster.paths(self._looked(steps), count, self._key)
        for driver, told in self._ahead.scenarios.items() if self._ahead else ():
            _spread_by(told[:steps], paths[: len(told), driver])
        return paths

    def past(self, count: int) -> Floats:
        told = self._ahead.values if self._ahead else cells(self.row[None], VALUE)[:0]
        ends = np.concatenate([np.empty((0, told.shape[1])), *self._scenario_ends()])
        present = cells(
            self.coming(max(1, round(self.period))) if self._known else self.row[None], VALUE
        )
        return np.concatenate([self._forecaster.recent_values(count), present, told, ends])

    def latest(self) -> list[list[float]]:
        rows = [cells(self.row, VALUE).tolist()]
        if self._history.final > self._history.dropped and self._forecaster.n_seen < len(rows[0]):
            rows.append(
                cells(
                    self._history.store[self._history.final - self._history.dropped - 1], DRAWN
                ).tolist()
            )
        if self._ahead:
            rows += [
                np.fmin.reduce(self._ahead.values).tolist(),
                np.fmax.reduce(self._ahead.values).tolist(),
            ]
        return rows

    def laws(self, steps: int) -> Laws:
        self._outlook, laws = self._forecaster.look(
            self._history, self.step, self.coming(steps + 1), steps
        )
        return (
            laws_of(self.paths(steps, PATHS), laws)
            if self._ahead and self._ahead.scenarios
            else laws
        )

    def laws_at(self, levels: Floats) -> Laws:
        return self._forecaster.laws_at(levels)

    def levels_of(self, driver: int, values: Floats) -> Floats:
        scale = self._forecaster.model.scales[driver]
        return np.array([level_of(scale, to_model(scale, each)) for each in values.tolist()])

    def _looked(self, steps: int) -> Floats:
        if len(self._outlook) < steps:
            self._outlook = self._forecaster.look(self._history, self.step, self.coming(steps), 0)[
                0
            ]
        return self._outlook[:steps]

    def _scenario_ends(self) -> Any:
        for driver, told in self._ahead.scenarios.items() if self._ahead else ():
            ends = np.full((2, self._forecaster.n_drivers), np.nan)
            ends[:, driver] = np.nanmin(told), np.nanmax(told)
            yield ends


def laws_of(paths: Floats, like: Laws) -> Laws:
    """With these equally likely paths for points."""
    count = paths.shape[2]
    like.values[:, :, :count], like.chances[:], like.levels[:, 2] = paths, 0.0, 0.0
    like.chances[:, :, :count] = 1 / count
    return like


def _spread_by(told: Floats, paths: Floats) -> None:
    """Scenarios [steps, any] take the place of as much of the paths' own spread as they cover."""
    is_told = ~np.isnan(told).any(axis=1)
    told, own = told[is_told], paths[is_told]
    which = (
        np.arange(own.shape[1]) * told.shape[1] // min(told.shape[1], own.shape[1]) % told.shape[1]
    )
    centre, variance = own.mean(axis=1, keepdims=True), own.var(axis=1, keepdims=True)
    left = np.sqrt(np.maximum(0, 1 - told.var(axis=1, keepdims=True) / (variance + 1e-300)))
    found = centre + left * (own - centre) + told[:, which] - told.mean(axis=1, keepdims=True)
    paths[is_told] = np.maximum(found, min(own.min(initial=0), told.min(initial=0)))


def row_at(moment: Moment, seen: list[float], n_drivers: int) -> Floats:
    row = new_rows(1, n_drivers)[0]
    row[: WALL + 1] = moment
    cells(row, VALUE)[: len(seen)] = seen
    return row
