"""One unit's outside readings: the rows themselves, and running summaries of the settled ones."""

from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import part

# Each running mean moves this share of the way to a new value. The last is the reference level.
RATES = np.array([1, 1 / 2, 1 / 4, 1 / 10, 1 / 30, 1 / 120, 1 / 1000])
# The profiles: the cycle as it last was, the cycle on average, and a week of cycles.
PROFILE_RATES = np.array([0.6, 0.08, 0.25])
N_PROFILES, AVERAGE, WEEK = len(PROFILE_RATES), 1, 7
PROFILE_MEAN_RATES = np.array([1, 0.4, 0.1, 1 / 30])
# The regression also gets the mean of this many coming slots, with which to smooth a profile.
_COMING = 4
# A row whose inputs are missing holds the later ones back, until this many have come after it.
_PATIENCE = 32
MOST_UNSETTLED = 1024
# The lag of a row that came from a log. Its forecast is made when the row is learned.
LOGGED = -1.0


def new_rows(capacity: int, n_readings: int) -> Records:
    """`told` is what `ahead` said, `expected` our own forecast, and `lag` the rows it lacked."""
    fields = dict.fromkeys(("value", "told", "expected", "lag"), float)
    return records(capacity * n_readings, **fields).reshape(capacity, n_readings)


def new_summaries(n_readings: int) -> Records:
    summaries = records(
        n_readings,
        means=(float, len(RATES) + 1),  # and the value before the last
        cyclic=(float, len(RATES) + 1),  # the same, of the average cycle
        profile_means=(float, (N_PROFILES, len(PROFILE_MEAN_RATES))),
        **dict.fromkeys(("error", "volatility", "seen"), float),
        **dict.fromkeys(
            ("stretch", "stretch_power", "last_forecast", "echo", "visit_total", "visit_count"),
            float,
        ),
    )
    summaries["volatility"] = 1.0
    return summaries


@part
class Track(NamedTuple):
    """Step t is row t modulo the capacity. A value that has not come is NaN."""

    rows: Records
    clocks: Floats
    marks: Records
    summaries: Records
    profiles: Floats  # [readings, slots of every profile, (value, visits)]

    @staticmethod
    def over(rows: Records, clocks: Floats, first: int, written: int, slots: int) -> "Track":
        """A track that has yet to learn from steps first..written-1."""
        whole = dict.fromkeys(("written", "settled", "newest", "slot"), np.int64)
        marks, n_readings = records(1, **whole, clock=float), rows.shape[1]
        steps = np.arange(first, written)
        complete = steps[~np.isnan(rows["value"][steps % len(rows)]).any(axis=1)]
        marks[0] = written, first, complete.max(initial=-1), 0, np.nan
        profiles = np.zeros((n_readings, slots * (N_PROFILES - 1 + WEEK), 2))
        return Track(rows, clocks, marks, new_summaries(n_readings), profiles)

    def written(self) -> int:
        """For Python, which takes five times as long to read a record's field by name."""
        return self.marks.item(0)[0]

    def can_settle(self) -> bool:
        marks = self.marks[0]
        step = marks["settled"]
        if step >= marks["written"]:
            return False
        if marks["newest"] - step >= _PATIENCE or marks["written"] - step >= MOST_UNSETTLED:
            return True
        row = self.rows[step % len(self.rows)]
        for reading in range(len(row)):  # noqa: SIM110  # Numba has no generator expressions.
            if np.isnan(row[reading]["value"]):
                return False
        return True

    def fill_usual(self, reading: int, slot: int, fallback: float, usual: Floats) -> bool:
        """Each profile at `slot` of the week, and just after it. False if the slot is new."""
        profiles = self.profiles[reading]
        slots = len(profiles) // (N_PROFILES - 1 + WEEK)
        in_cycle, coming = slot % slots, min(_COMING, slots // 8)
        usual[1, :] = 0.0
        for offset in range(coming + 1):
            value = fallback
            for profile in range(N_PROFILES):
                is_weekly = profile == N_PROFILES - 1
                place = offset + (slot if is_weekly else in_cycle)
                length = WEEK * slots if is_weekly else slots
                place += profile * slots - (length if place >= length else 0)
                value = profiles[place, 0] if profiles[place, 1] else value
                if offset:
                    usual[1, profile] += (value - usual[0, profile]) / coming
                else:
                    usual[0, profile] = value
        return profiles[in_cycle, 1] > 0

    def enter_slot(self, slot: int) -> None:
        """A visit joins the profiles once it is over, so that it never forecasts itself."""
        for reading in range(len(self.summaries)):
            summary, profiles = self.summaries[reading], self.profiles[reading]
            if summary["visit_count"]:
                mean = summary["visit_total"] / summary["visit_count"]
                for profile in range(N_PROFILES):
                    entry = profiles[self.place_of(profile, self.marks[0]["slot"])]
                    entry[1] += 1
                    entry[0] += max(PROFILE_RATES[profile], 1 / entry[1]) * (mean - entry[0])
            summary["visit_total"] = summary["visit_count"] = 0.0
        self.marks[0]["slot"] = slot

    def place_of(self, profile: int, slot: int) -> int:
        slots = self.profiles.shape[1] // (N_PROFILES - 1 + WEEK)
        return profile * slots + (slot if profile == N_PROFILES - 1 else slot % slots)
