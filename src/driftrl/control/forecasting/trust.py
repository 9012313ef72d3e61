"""How far to rely on values given in `ahead`."""

from typing import NamedTuple

from driftrl.control.constants import MEMORY, ROUNDING
from driftrl.core.arrays import Records, records
from driftrl.jit.compile import part

_KEPT = 1 - 1 / MEMORY


@part
class Trust(NamedTuple):
    """A told value is believed at first. Its misses then teach a bias, and a weight for our own."""

    sums: Records

    @staticmethod
    def new(n_drivers: int) -> "Trust":
        told = ("count", "gap", "miss", "gap_power", "agreement", "told_error", "own_error")
        return Trust(records(n_drivers, **dict.fromkeys(told, float)))

    def blend(self, driver: int, own: float, told: float) -> float:
        sums = self.sums[driver]
        count = sums["count"] + 2
        gap, miss = sums["gap"] / count, sums["miss"] / count
        variance = sums["gap_power"] / count - gap**2
        weight = min(
            1.0, max(0.0, (sums["agreement"] / count - gap * miss) / (variance + ROUNDING))
        )
        return told + miss + weight * (own - told - gap)

    def share_left(self, driver: int) -> float:
        """The error of the blend, as a share of our own."""
        sums = self.sums[driver]
        return sums["told_error"] / (sums["own_error"] + ROUNDING)

    def learn(self, driver: int, own: float, told: float, actual: float) -> None:
        sums, gap, miss = self.sums[driver], own - told, actual - told
        error = abs(actual - self.blend(driver, own, told))
        sums["told_error"] = _KEPT * sums["told_error"] + error
        sums["own_error"] = _KEPT * sums["own_error"] + abs(actual - own)
        sums["count"] = _KEPT * sums["count"] + 1
        sums["gap"] = _KEPT * sums["gap"] + gap
        sums["miss"] = _KEPT * sums["miss"] + miss
        sums["gap_power"] = _KEPT * sums["gap_power"] + gap**2
        sums["agreement"] = _KEPT * sums["agreement"] + gap * miss
