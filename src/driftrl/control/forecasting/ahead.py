"""What a unit has been told of its coming drivers."""

from typing import NamedTuple

import numpy as np

from driftrl.control.forecasting.history import Moment
from driftrl.core.arrays import Floats

MAX_SCENARIOS = 1024


class Ahead(NamedTuple):
    """The first row is for the step at `moment`, and each further one for the decision after."""

    moment: Moment  # with an instant of NaN, if only the wall clock is known
    values: Floats  # [leads, drivers], NaN where nothing was told
    scenarios: dict[int, Floats]  # by driver, as [leads, scenarios], of which `values` is the mean

    def later(self, steps: int, moment: Moment) -> "Ahead | None":
        if steps >= len(self.values):
            return None
        kept = {
            driver: each[steps:] for driver, each in self.scenarios.items() if len(each) > steps
        }
        return Ahead(moment, self.values[steps:], kept)

    def over(self, earlier: "Ahead | None") -> "Ahead":
        """With what was told earlier, wherever this tells nothing."""
        if earlier is None:
            return self
        values = np.full((max(len(self.values), len(earlier.values)), self.values.shape[1]), np.nan)
        values[: len(earlier.values)] = earlier.values
        np.copyto(values[: len(self.values)], self.values, where=~np.isnan(self.values))
        is_untold = np.count_nonzero(~np.isnan(self.values), axis=0) == 0
        kept = {driver: each for driver, each in earlier.scenarios.items() if is_untold[driver]}
        return Ahead(self.moment, values, kept | self.scenarios)

    def adds_to(self, earlier: "Ahead | None") -> bool:
        """Whether it tells of more than the one new step that a rolling forecast brings."""
        known = 0 if earlier is None else np.count_nonzero(~np.isnan(earlier.values), axis=0)
        return bool((np.count_nonzero(~np.isnan(self.values), axis=0) > known + 1).any())

    def without(self, driver: int) -> "Ahead":
        values = self.values.copy()
        values[:, driver] = np.nan
        return Ahead(self.moment, values, {x: y for x, y in self.scenarios.items() if x != driver})
