"""Running means of each unit's drivers, and their profiles over the cycle."""

from typing import NamedTuple

import numpy as np

from driftrl.control.forecasting.form import Cycle
from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import compiled, part

# One ladder of spans serves for the running means, the profiles and the leads that are fitted.
RATIO, N_SPANS = 2.5, 8
SPANS = RATIO ** np.arange(N_SPANS)
DAYS = 7
# The series that have running means. The first three are profiles: the average cycle, and how this
# day of the week and the latest turns depart from it. Then come the driver on its scale, the driver
# as an amount, and the factor that units share.
AVERAGE, WEEKLY, LATEST, SCALED, AMOUNT, FACTOR, N_SERIES = range(7)
N_PROFILES = SCALED
# PASSING means move at every step, and PRESENT ones at each value. The rest are earlier copies of
# the present ones: the origins from which the later spans' leads are being forecast.
PASSING, PRESENT = range(2)


@part
class Tracks(NamedTuple):
    summaries: Records  # [units, drivers]
    means: Floats  # [units, 1 + spans, drivers, series, spans]
    profiles: Floats  # [units, drivers, turns, slots, (value, visits)]

    @staticmethod
    def new(units: int, n_drivers: int, cycle: Cycle) -> "Tracks":
        """The turns are the average, each day of the week, and the latest."""
        counts = "steps", "seen", "age", "streak", "visit_slot", "visit_total", "visit_count"
        fields = dict.fromkeys((*counts, "roughness", "drift", "forecast"), float)
        return Tracks(
            records(units * n_drivers, **fields).reshape(units, n_drivers),
            np.zeros((units, 1 + N_SPANS, n_drivers, N_SERIES, N_SPANS)),
            np.zeros((units, n_drivers, DAYS + 2, cycle.slots, 2)),
        )

    def doubled(self) -> "Tracks":
        return Tracks._make(np.concatenate([each, np.zeros_like(each)]) for each in self)

    def read(self, unit: int, driver: int, slot: int, series: Floats, coming: Floats) -> float:
        """The profiles at `slot` of the week, and how far they rise over the next few slots.

        A mean of n visits is believed by n/(n + 1). Return that for the average.
        """
        profiles = self.profiles[unit, driver]
        slots = profiles.shape[1]
        (day, place), width, coming[:] = divmod(slot, slots), int(np.sqrt(slots)), 0.0
        visits = profiles[0, place, 1]
        for offset in range(width + 1):
            average, own = profiles[0, place], profiles[1 + day, place]
            weekly = (own[0] - average[0]) * own[1] / (own[1] + 1)
            found = average[0], weekly, profiles[-1, place, 0] - average[0]
            for profile in range(N_PROFILES):
                if not offset:
                    series[profile] = found[profile]
                elif average[1]:
                    coming[profile] += (found[profile] - series[profile]) / width
            day, place = (day, place + 1) if place + 1 < slots else ((day + 1) % DAYS, 0)
        return visits / (visits + 1)

    def enter_slot(self, unit: int, driver: int, slot: int) -> None:
        """A visit joins the profiles once it is over, so that it never forecasts itself."""
        summary, profiles = self.summaries[unit, driver], self.profiles[unit, driver]
        if slot != summary["visit_slot"] and summary["visit_count"]:
            day, place = divmod(int(summary["visit_slot"]), profiles.shape[1])
            for profile, turn in enumerate((np.int64(0), 1 + day, np.int64(-1))):
                entry = profiles[turn, place]
                entry[1] = min(SPANS[N_PROFILES - profile], entry[1] + 1)
                entry[0] += (summary["visit_total"] / summary["visit_count"] - entry[0]) / entry[1]
            summary["visit_total"] = summary["visit_count"] = 0.0
        summary["visit_slot"] = slot


@compiled
def move_means(means: Floats, series: Floats, count: float) -> None:
    """Until its span is full, each is the plain mean of the `count` values so far."""
    for span in range(N_SPANS):
        rate = 1 / min(SPANS[span], count)
        for index in range(N_SERIES):
            means[index, span] += rate * (series[index] - means[index, span])


@compiled
def copy_means(source: Floats, target: Floats) -> None:
    for driver in range(len(source)):
        for series in range(N_SERIES):
            for span in range(N_SPANS):
                target[driver, series, span] = source[driver, series, span]


@compiled
def between_knots(position: float, knots: int) -> tuple[int, float]:
    """The knot below `position`, and the share of the one above. Knot i stands at i."""
    position = min(knots - 1.0, position) if position > 0 else 0.0
    knot = min(int(position), knots - 2)
    return knot, position - knot


@compiled
def between_spans(lead: float) -> tuple[int, float]:
    return between_knots(np.log(lead) / np.log(RATIO), N_SPANS)
