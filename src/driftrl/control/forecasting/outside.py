"""A user's own forecaster, in the place of ours for the readings that it gives."""

from collections.abc import Callable
from typing import Any

import numpy as np

from driftrl.control.constants import PATHS
from driftrl.control.contracts import Forecaster, Laws
from driftrl.control.forecasting.forecast import OwnForecast, laws_of
from driftrl.control.forecasting.form import TAIL
from driftrl.control.forecasting.history import DRAWN, EXPECTED, INSTANT, TOLD, VALUE, WALL, cells
from driftrl.control.planning.horizon import horizon_of
from driftrl.core.arrays import Floats
from driftrl.core.errors import InputError
from driftrl.systems.system import System

# It may know of a cycle that ours has not found, so plans reach at least this far.
_LEAST_REACH = 24


class UsersForecast:
    """`rows` is the unit's history, up to and with the present step. `labels` makes its index."""

    is_compiled = False

    def __init__(
        self,
        own: OwnForecast,
        forecaster: Forecaster,
        system: System,
        rows: Floats,
        labels: Callable[[Floats, Floats], Any],
        excuse: Callable[[str], None] | None,
    ) -> None:
        self._own = own
        self._forecaster = forecaster
        self._system = system
        self._rows = rows
        self._labels = labels
        self.period, self.elapsed, self.edition = own.period, own.elapsed, own.edition
        self.reach, self.is_news = max(own.reach, _LEAST_REACH), True
        self.laws_at, self.levels_of = own.laws_at, own.levels_of
        self._drawn = np.empty((0, len(system.drivers), 0))
        self._excuse = excuse

    def paths(self, steps: int, count: int) -> Floats:
        if len(self._drawn) < steps or self._drawn.shape[2] < count:
            self._drawn = self._sampled(
                max(steps, len(self._drawn)), max(count, self._drawn.shape[2])
            )
        return self._drawn[:steps, :, :count]

    def put_on_record(self, foreseen: Floats | None) -> Floats:
        """So that the status scores the forecasts that were really used.

        Return the means of the next step, which are `foreseen` when that comes.
        """
        now, coming = self.paths(2, max(PATHS, self._drawn.shape[2])).mean(axis=2)
        n_seen = len(now) - len(self._system.inputs)
        now[:n_seen] = np.nan if foreseen is None else foreseen[:n_seen]
        cells(self._own.row, EXPECTED)[:] = now
        return np.asarray(coming)

    def laws(self, steps: int) -> Laws:
        return laws_of(self.paths(steps, 2 * PATHS), self._own.laws(steps))

    def past(self, count: int) -> Floats:
        return np.concatenate([self._own.past(count), self.latest()])

    def latest(self) -> list[list[float]]:
        paths = self.paths(1 + horizon_of(self.period, self.reach, 0), 2 * PATHS)
        ends = np.quantile(paths, [TAIL, 1 - TAIL], axis=(0, 2), method="nearest")
        return [*self._own.latest(), *ends.tolist()]

    def _sampled(self, steps: int, count: int) -> Floats:
        import pandas as pd

        system, rows, first = self._system, self._rows, len(self._system.known)
        values = np.fmax(cells(rows, VALUE), cells(rows, DRAWN))[:, first:]
        seen = len(values) - int(np.argmax(~np.isnan(values[::-1]).any(axis=1)))
        paths, coming = self._own.paths(steps, count), self._own.coming(steps)
        if np.isnan(values[seen - 1]).any():
            return paths
        index = self._labels(rows[:seen, INSTANT], rows[:seen, WALL])
        history = pd.DataFrame(values[:seen], index, system.outside).ffill().bfill()
        # Its first step is the one after its history, which may lie before the present or after it.
        late, asked = len(rows) - 1 - seen, max(1, steps + len(rows) - 1 - seen)
        is_free = np.isnan(cells(coming, VALUE)) & np.isnan(cells(coming, TOLD))
        try:
            sampled = self._asked(history, asked, count)
        except InputError as error:
            if self._excuse is None:
                raise
            self._excuse(f"{error}. The built-in forecaster stood in")
            return paths
        for name, samples in sampled.items():
            driver = system.drivers.index(name)
            found = np.roll(np.pad(samples.T, ((0, 1), (0, 0))), -late, axis=0)[:steps]
            paths[is_free[:, driver], driver] = found[is_free[:, driver]]
        return paths

    def _asked(self, history: Any, steps: int, count: int) -> dict[str, Floats]:
        try:
            found = {
                x: np.asarray(y, np.float64)
                for x, y in self._forecaster.sample(history, steps, count).items()
            }
        except Exception as error:
            raise InputError(f"forecaster.sample raised {type(error).__name__}: {error}") from error
        for name, samples in found.items():
            if name not in self._system.outside:
                raise InputError(
                    f"forecaster.sample gave {name!r}, which is not an input or a signal"
                )
            if not np.isfinite(samples).all():
                raise InputError(f"forecaster.sample gave {name!r} a value that is not finite")
            if samples.shape != (count, steps):
                raise InputError(
                    f"forecaster.sample must give {name!r} the shape (n, steps) = "
                    f"{count, steps}, and gave the shape {samples.shape}"
                )
        return found
