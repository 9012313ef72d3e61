"""How far to rely on values given in `ahead`, and on forecasts made while inputs were late."""

from typing import NamedTuple

from driftrl.core.arrays import Records, records
from driftrl.jit.compile import part

_KEPT = 1 - 1 / 300
_TINY = 1e-12


@part
class Trust(NamedTuple):
    """A told value is believed at first. Its misses then teach a bias, and a weight for our own."""

    sums: Records

    @staticmethod
    def new(n_readings: int) -> "Trust":
        told = ("count", "gap", "miss", "gap_power", "agreement", "told_error", "own_error")
        return Trust(records(n_readings, **dict.fromkeys((*told, "late", "prompt"), float)))

    def blend(self, reading: int, own: float, told: float) -> float:
        sums = self.sums[reading]
        count = sums["count"] + 2
        gap, miss = sums["gap"] / count, sums["miss"] / count
        variance = sums["gap_power"] / count - gap**2
        weight = min(1.0, max(0.0, (sums["agreement"] / count - gap * miss) / (variance + _TINY)))
        return told + miss + weight * (own - told - gap)

    def share_left(self, reading: int) -> float:
        """The error of the blend, as a share of our own."""
        sums = self.sums[reading]
        return sums["told_error"] / (sums["own_error"] + _TINY)

    def cost_of_lag(self, reading: int) -> float:
        sums = self.sums[reading]
        return max(1.0, sums["late"] / sums["prompt"]) if sums["prompt"] else 1.0

    def learn_told(self, reading: int, own: float, told: float, actual: float) -> None:
        sums, gap, miss = self.sums[reading], own - told, actual - told
        error = abs(actual - self.blend(reading, own, told))
        sums["told_error"] = _KEPT * sums["told_error"] + error
        sums["own_error"] = _KEPT * sums["own_error"] + abs(actual - own)
        sums["count"] = _KEPT * sums["count"] + 1
        sums["gap"] = _KEPT * sums["gap"] + gap
        sums["miss"] = _KEPT * sums["miss"] + miss
        sums["gap_power"] = _KEPT * sums["gap_power"] + gap**2
        sums["agreement"] = _KEPT * sums["agreement"] + gap * miss

    def learn_lag(self, reading: int, prompt_error: float, late_error: float) -> None:
        sums = self.sums[reading]
        sums["prompt"] = _KEPT * sums["prompt"] + abs(prompt_error)
        sums["late"] = _KEPT * sums["late"] + abs(late_error)
