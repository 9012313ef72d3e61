"""One unit's forecast at one decision, worked out only as far as it is asked for."""

from collections.abc import Callable
from datetime import tzinfo
from typing import Any

import numpy as np

from driftrl.control.constants import PATHS, TINY
from driftrl.control.contracts import Laws
from driftrl.control.forecasting import looking
from driftrl.control.forecasting.ahead import Ahead
from driftrl.control.forecasting.forecaster import Forecaster
from driftrl.control.forecasting.history import (
    CELLS,
    DRIVERS,
    INSTANT,
    TOLD,
    VALUE,
    WALL,
    History,
    Moment,
    cells,
    new_rows,
)
from driftrl.control.forecasting.schedule import coming_moments, coming_steps
from driftrl.core.arrays import Floats

# For the instants and wall-clock times of some steps, the known readings [steps, readings].
Known = Callable[[Floats, Floats], Floats]


class OwnForecast:
    """`row` is the history's row for the present step, whose number is `step`."""

    is_compiled = True

    def __init__(
        self,
        forecaster: Forecaster,
        history: History,
        step: int,
        row: Floats,
        ahead: Ahead | None,
        known: Known | None,
        zone: tzinfo | None,
        seed: int,
        elapsed: int = 1,
        is_news: bool = False,
    ) -> None:
        self._forecaster, self._history, self.step, self.row = forecaster, history, step, row
        self._ahead, self._known, self._seed, self._draws = ahead, known, seed, 0
        self.period, self.edition = forecaster.steps_per_cycle, forecaster.edition
        self.reach = 0 if ahead is None else len(ahead.values)
        self.elapsed, self.is_news, self._zone = elapsed, is_news, zone
        self._outlook: Floats | None = None

    def seen(self) -> list[float]:
        """The drivers of the present step, with NaN for the inputs."""
        return self.row.tolist()[DRIVERS + VALUE :: CELLS]

    def put_on_record(self, foreseen: Floats | None) -> None:
        """Ours are entered in the history as it is learned from."""

    def coming(self, steps: int) -> Floats:
        """Rows as in a history."""
        forecaster, row = self._forecaster, self.row
        rows, pace = new_rows(steps, forecaster.n_drivers), forecaster.cycle.pace
        now = Moment(row.item(INSTANT), row.item(WALL))
        rows[:, : WALL + 1] = coming_moments(now, pace, steps, self._leads(steps), self._zone)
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
        self._draws += 1
        key = hash((self._seed, self.step, self._forecaster.place_of(self._history), self._draws))
        paths = self._forecaster.paths(self._looked(steps), count, abs(key))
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
        rows, forecaster = [], self._forecaster
        if forecaster.n_seen:
            rows.append(self.seen())
        if forecaster.n_seen < forecaster.n_drivers:
            rows += self._history.last_final()
        if self._ahead:
            rows += [x.reduce(self._ahead.values).tolist() for x in (np.fmin, np.fmax)]
        return rows

    def laws(self, steps: int) -> Laws:
        laws = self._look(steps + 1, steps)
        if self._ahead and self._ahead.scenarios:
            return laws_of(self.paths(steps, 2 * PATHS), laws)
        return laws

    def laws_at(self, levels: Floats) -> Laws:
        return self._forecaster.laws_at(levels)

    def levels_of(self, driver: int, values: Floats) -> Floats:
        return self._forecaster.levels_of(driver, values)

    def _looked(self, steps: int) -> Floats:
        if self._outlook is None or len(self._outlook) < steps:
            self._look(steps, 0)
        assert self._outlook is not None
        return self._outlook[:steps]

    def _look(self, steps: int, n_laws: int) -> Laws:
        forecaster = self._forecaster
        is_plain = not (self._ahead or self._known) and self._leads(steps) is None
        coming = self.row[None] if is_plain else self.coming(steps)
        self._outlook, laws = forecaster.look(self._history, self.step, coming, steps, n_laws)
        return laws

    def _leads(self, steps: int) -> Floats | None:
        """In paces, if closures make them other than 0, 1, 2 and so on."""
        if not self._forecaster.is_timed:
            return None
        return coming_steps(self._history, self.row[WALL], self._forecaster.cycle.pace, steps)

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
    left = np.sqrt(np.maximum(0, 1 - told.var(axis=1, keepdims=True) / (variance + TINY)))
    found = centre + left * (own - centre) + told[:, which] - told.mean(axis=1, keepdims=True)
    paths[is_told] = np.maximum(found, min(own.min(initial=0), told.min(initial=0)))
