"""A controller's past steps, as the job matches its files against them."""

import numpy as np
import pandas as pd

from driftrl.control.forecasting.history import INSTANT, WALL
from driftrl.control.forecasting.schedule import DAY
from driftrl.control.frames import CENSORED
from driftrl.control.keeping import Backstage
from driftrl.systems.space import plain_number


class Steps(Backstage):
    @property
    def decisions(self) -> int:
        return self._loop.decisions

    @property
    def pace(self) -> float:
        """The usual gap between two steps, or 0 while no unit has had two."""
        has_gaps = any(each.history.count > 1 for each in self._loop.fleet.units.values())
        return self._loop.learner.forecaster.cycle.pace * has_gaps

    def latest(self, by_date: bool) -> dict[str, float]:
        """By unit, the instant or the date of its last step."""
        histories = {name: unit.history for name, unit in self._loop.fleet.units.items()}
        last = {name: each.moment(each.count - 1) for name, each in histories.items() if each.count}
        return {x: y.wall // DAY * DAY if by_date else y.instant for x, y in last.items()}

    def since(self, start: float, by_date: bool) -> pd.DataFrame:
        """The units' steps from a time on, each with the id of its pending decision or else −1."""
        names, found = [], [np.empty((3, 0))]
        for name, unit in self._loop.fleet.units.items():
            rows, first = unit.history.rows, unit.history.dropped
            ids, steps = np.full(len(rows), -1), first + np.arange(len(rows))
            for id in sorted(unit.waiting):
                ids[steps == self._loop.outcomes.pending[id].step] = id
            instants = rows[:, WALL] // DAY * DAY if by_date else rows[:, INSTANT]
            found.append(np.array([instants, steps, ids])[:, instants >= start])
            names += [name] * found[-1].shape[1]
        table = pd.DataFrame(np.hstack(found).T, columns=["instant", "step", "id"])
        return table.assign(unit=pd.Series(names, dtype=str)).sort_values("instant")

    def correct(self, keys: pd.DataFrame, rows: pd.DataFrame) -> int:
        """Forecasts and the rule follow a corrected input. The guard's accounts do not."""
        inputs, corrected = list(self._loop.system.inputs), 0
        values, steps = rows[inputs].to_numpy(float), keys["step"].to_numpy(int)
        is_censored = rows[list(map(CENSORED.format, inputs))].to_numpy(bool)
        for name, own in keys.groupby("unit").indices.items() if inputs else ():
            unit = self._loop.fleet.units[str(name)]
            if count := unit.history.correct(steps[own], values[own], is_censored[own]):
                latest = zip(inputs, unit.history.latest_values()[-len(inputs) :], strict=True)
                unit.latest |= {x: plain_number(y) for x, y in latest if y == y}
            corrected += count
        if corrected:
            self._loop.learner.forecaster.review()
        return corrected
