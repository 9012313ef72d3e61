"""What units share: factors that multiply each unit's own level.

A driver's mean is level · cycle(slot) · year(week) · exp(β · what is seen before acting). Each unit
smooths its level at a few rates, and the factors are fitted to all units by quasi-likelihood. A row
counts by the precision of its ratio to the mean, so products of every size have their due say.
"""

import math
from typing import Any, NamedTuple

from driftrl.control.forecasting.form import MOST_PULL, Cycle, from_model
from driftrl.control.forecasting.regression import RIDGE
from driftrl.control.forecasting.schedule import WEEK, YEAR
from driftrl.control.forecasting.tracks import DAYS, SCALED, SPANS
from driftrl.core.arrays import Records, records
from driftrl.jit.compile import compiled, part

WEEKS = 52
_KEPT = 1 - 1 / SPANS[3]  # at each turn, as in a unit's average profile


@part
class Pool(NamedTuple):
    seasons: Records  # [drivers, the year's weeks and then the cycle's slots]
    effects: Records  # [drivers, those that are seen before acting]

    @staticmethod
    def new(n_drivers: int, n_seen: int, cycle: Cycle) -> "Pool":
        """A slot keeps the present turn's sums apart, so that no row forecasts its own turn."""
        # The year's factors already hold any cycle of many weeks.
        slots = 0 if cycle.has_years and cycle.period > DAYS * WEEK else cycle.slots
        sums = dict.fromkeys(("total", "weight", "new_total", "new_weight", "turn"), float)
        seasons = records(n_drivers * (WEEKS + slots), **sums).reshape(n_drivers, WEEKS + slots)
        effects = records(n_drivers * n_seen, size=float, precision=float)
        return Pool(seasons, effects.reshape(n_drivers, n_seen))

    def slots(self) -> int:
        return self.seasons.shape[1] - WEEKS

    def cycle_factor(self, driver: int, slot: int) -> float:
        """`slot` counts on through all turns of the cycle."""
        turn, place = divmod(slot, self.slots())
        return _factor(self.seasons[driver, WEEKS + place], turn)

    def year_factor(self, driver: int, wall: float) -> float:
        """A date lies between two weeks, since a year is no whole number of them."""
        week, share = divmod(wall / YEAR * WEEKS, 1.0)
        factor = 0.0
        for later in range(2):
            turn, place = divmod(int(week) + later, WEEKS)
            factor += abs(1 - later - share) * _factor(self.seasons[driver, place], turn)
        return factor

    def effect_factor(self, driver: int, step: Records) -> float:
        total = 0.0
        for seen in range(self.effects.shape[1]):
            total += self.effects[driver, seen]["size"] * step[seen]["series"][SCALED]
        return math.exp(min(MOST_PULL, max(-MOST_PULL, total)))

    def learn_cycle(self, driver: int, slot: int, ratio: float, weight: float) -> None:
        turn, place = divmod(slot, self.slots())
        _add(self.seasons[driver, WEEKS + place], turn, ratio, weight)

    def learn_year(self, driver: int, wall: float, ratio: float, weight: float) -> None:
        week, share = divmod(wall / YEAR * WEEKS, 1.0)
        for later in range(2):
            turn, place = divmod(int(week) + later, WEEKS)
            _add(self.seasons[driver, place], turn, ratio, abs(1 - later - share) * weight)

    def learn_effect(
        self, driver: int, seen: int, departure: float, ratio: float, weight: float
    ) -> None:
        """One Newton step. `departure` is the seen driver's from what its unit's level holds."""
        effect = self.effects[driver, seen]
        effect["precision"] += weight * departure**2 * max(1.0, ratio)
        effect["size"] += weight * departure * (ratio - 1) / (RIDGE + effect["precision"])


@compiled
def origin_of(scale: Any) -> float:
    """What levels are measured from. From far below, a factor acts much as a shift would."""
    return 0.0 if scale["least"] == 0 else from_model(scale, scale["low"] - 1)


@compiled
def _factor(slot: Any, turn: int) -> float:
    is_over = slot["turn"] != turn
    total = slot["total"] + is_over * slot["new_total"]
    return (total + RIDGE) / (slot["weight"] + is_over * slot["new_weight"] + RIDGE)


@compiled
def _add(slot: Any, turn: int, ratio: float, weight: float) -> None:
    if slot["turn"] != turn:
        slot["total"] = _KEPT * (slot["total"] + slot["new_total"])
        slot["weight"] = _KEPT * (slot["weight"] + slot["new_weight"])
        slot["turn"], slot["new_total"], slot["new_weight"] = turn, 0.0, 0.0
    slot["new_total"] += weight * ratio
    slot["new_weight"] += weight
