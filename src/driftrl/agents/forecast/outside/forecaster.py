"""All that is known of the outside world: each unit's history, and the model fitted to it.

Now and then the history is *reviewed*: a few forms of model are replayed over it, and the one that
would have forecast best is replayed in full. So the history alone is enough to rebuild the rest.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

import numpy as np

from driftrl.agents.forecast.outside.form import Cycle, bends_for, from_model, scales_for
from driftrl.agents.forecast.outside.learning import catch_up
from driftrl.agents.forecast.outside.period import likely_period
from driftrl.agents.forecast.outside.predictor import Predictor
from driftrl.agents.forecast.outside.track import MOST_UNSETTLED, Track, new_rows
from driftrl.core.arrays import Floats, Records

MOST_ROWS, LATEST_ROWS = 2**16, 512
_STRAY_SHARE = 0.05
_MOST_ROWS_IN_ALL = 2**22
_FIRST_ROWS = 64
_TRIAL_ROWS, _TRIAL_CYCLES = 2048, 9
# An always positive input gets this much log-likelihood a row for the logarithmic scale. The
# others put chance near zero, which likelihood hardly sees and a cost in 1/x dreads. A signal is
# seen before acting, so it holds no such dread.
_HEAD_START = (0.0, 0.0, 0.0, 0.08)
_COARSE_SLOTS, MOST_SLOTS = 48, 2016
# A cycle that is not clear in the periodogram must raise a trial's log-likelihood by this much.
_CYCLE_EVIDENCE = 6.0
_DAY = 86_400.0


class Period(NamedTuple):
    length: float
    is_seconds: bool = False


class Forecaster:
    def __init__(self, n_signals: int, n_inputs: int, period: Period | None) -> None:
        self.n_signals, self.n_readings, self.period = n_signals, n_signals + n_inputs, period
        self.tracks: dict[Hashable, Track] = {}  # from the least recently used to the most
        self.cycle, self.is_timed = Cycle(), False
        nothing = np.empty((0, self.n_readings))
        scales = scales_for(nothing, nothing, np.zeros((self.n_readings, 2)))
        self.model = Predictor.new(scales, self.cycle, n_signals)

    def track(self, unit: Hashable) -> Track:
        track = self.tracks.pop(unit, None)
        if track is None:
            rows, clocks = new_rows(_FIRST_ROWS, self.n_readings), np.zeros(_FIRST_ROWS)
            track = Track.over(rows, clocks, 0, 0, self.cycle.slots)
        self.tracks[unit] = track
        return track

    def adopt(
        self, unit: Hashable, rows: Records, clocks: Floats, written: int, least_capacity: int
    ) -> None:
        """Give a unit a history, whose last row is step written − 1. A review learns from it."""
        capacity = max(2, least_capacity, min(MOST_ROWS, len(rows) + 1))
        rows, clocks = rows[1 - capacity :], clocks[1 - capacity :]
        ring, ticks = new_rows(capacity, self.n_readings), np.zeros(capacity)
        places = np.arange(written - len(rows), written) % capacity
        ring[places], ticks[places] = rows, clocks
        self.tracks.pop(unit, None)
        self.tracks[unit] = Track.over(ring, ticks, written, written, self.cycle.slots)

    def next_clock(self, unit: Hashable) -> float:
        """For a decision with no time. A new unit joins the others, if they keep real time."""
        track = self.tracks.get(unit)
        if track is None and self.is_timed:
            track = next(reversed(self.tracks.values()), None)
        if track is None or not (written := track.written()):
            return 0.0
        return track.clocks.item((written - 1) % len(track.clocks)) + self.cycle.pace

    @staticmethod
    def share(units: int) -> int:
        """The most rows that each of so many units may hold."""
        return min(MOST_ROWS, max(2 * MOST_UNSETTLED, _MOST_ROWS_IN_ALL // units))

    def make_room(self, unit: Hashable) -> None:
        """Double a unit's full history, unless it has its share and must wrap around."""
        track = self.tracks[unit]
        share = self.share(len(self.tracks))
        if track.written() == len(track.rows) < share:
            capacity = min(share, 2 * len(track.rows))
            rows = new_rows(capacity, self.n_readings)
            rows[: len(track.rows)] = track.rows
            self.tracks[unit] = track._replace(rows=rows, clocks=np.resize(track.clocks, capacity))

    @property
    def rows_kept(self) -> int:
        return sum(min(each.written(), len(each.rows)) for each in self.tracks.values())

    def recent(self, count: int) -> Iterator[tuple[Records, Floats]]:
        """About `count` rows in all, with their clocks, from the units that were used last."""
        for track, first in self._tails(count):
            places = np.arange(first, track.written()) % len(track.rows)
            yield track.rows[places], track.clocks[places]

    def recent_values(self, count: int) -> Floats:
        found = [rows["value"] for rows, _ in self.recent(count)]
        return np.concatenate([np.empty((0, self.n_readings)), *found])

    def is_outgrown(self) -> bool:
        """Whether the latest values have left the range that the model was built for."""
        latest, strays = self.recent_values(LATEST_ROWS), 0.0
        for scale, column in zip(self.model.scales, latest.T, strict=True):
            low, high = (
                from_model(scale, scale["low"] - 0.1),
                from_model(scale, scale["high"] + 0.1),
            )
            strays = max(strays, np.mean((column < low) | (column > high)))
        return bool(strays > _STRAY_SHARE)

    def review(self, most_replayed: int) -> None:
        """Beyond about `most_replayed` rows, a unit's history waits for its next decision."""
        values = self.recent_values(4 * _TRIAL_ROWS)
        cycles = self._cycles()
        scales = self._best_scales(values, cycles[0])
        self.cycle = self._best_cycle(scales, cycles)
        self.model = Predictor.new(scales, self.cycle, self.n_signals)
        waiting = len(self.tracks) - sum(1 for _ in self._tails(most_replayed))
        for place, (unit, track) in enumerate(self.tracks.items()):
            self.tracks[unit] = _rewound(track, 0, self.cycle.slots)
            if place >= waiting:
                catch_up(self.model, self.tracks[unit])

    def _tails(self, count: int) -> Iterator[tuple[Track, int]]:
        for track in reversed(self.tracks.values()):
            if count <= 0:
                return
            written = track.written()
            taken = min(count, written, len(track.rows) - 1)
            count -= taken
            yield track, written - taken

    def _likelihoods(self, scales: Records, cycle: Cycle, count: int) -> Floats:
        model = Predictor.new(scales, cycle, self.n_signals)
        for track, first in reversed(list(self._tails(count))):
            catch_up(model, _rewound(track, first, cycle.slots))
        return model.tallies["likelihood"]

    def _best_scales(self, values: Floats, cycle: Cycle) -> Records:
        bends = np.array([bends_for(each) for each in values.T]).reshape(-1, 4, 2).swapaxes(0, 1)
        latest = self.recent_values(LATEST_ROWS)
        if (bends == bends[0]).all():
            return scales_for(values, latest, bends[0])
        options = np.array(
            [scales_for(values, latest, each) for each in bends], self.model.scales.dtype
        )
        fits = [self._likelihoods(each, cycle, _TRIAL_ROWS) for each in options]
        is_input = np.arange(self.n_readings) >= self.n_signals
        rows = min(_TRIAL_ROWS, len(values)) * (is_input & ~(values <= 0).any(axis=0))
        return options[
            np.argmax(fits + np.outer(_HEAD_START, rows), axis=0), np.arange(self.n_readings)
        ]

    def _best_cycle(self, scales: Records, cycles: list[Cycle]) -> Cycle:
        if len(cycles) == 1:
            return cycles[0]
        count = max(_TRIAL_ROWS, int(_TRIAL_CYCLES * max(each.steps for each in cycles)))
        fits = [
            self._likelihoods(scales, each, count).sum() - _CYCLE_EVIDENCE * (each.slots > 0)
            for each in cycles
        ]
        return cycles[int(np.argmax(fits))]

    def _cycles(self) -> list[Cycle]:
        """The cycles worth a trial, the present one first."""
        history = list(self.recent(MOST_ROWS))
        gaps = np.concatenate([np.empty(0), *(np.diff(clocks) for _, clocks in history)])
        gaps = gaps[gaps > 0]
        if not len(gaps):
            return [Cycle(self.cycle.pace)]
        # Jitter in the times must not move the period, which may be a count of these.
        usual = gaps[np.abs(gaps - np.quantile(gaps, 0.5, method="lower")) <= np.median(gaps) / 2]
        pace = float(f"{usual.mean():.4g}")
        if self.period:
            length, is_seconds = self.period
            # With times, a plain number may be a duration or a count, and a trial settles which.
            periods = [length] * (is_seconds or length >= 2 * pace)
            periods += [length * pace] * (not is_seconds and (length < MOST_ROWS or not periods))
        else:
            series = [each for rows in history for each in _series(*rows, pace)]
            steps, is_clear = likely_period(series) or (0.0, False)
            found = steps * pace
            if found and self.is_timed and abs(found / _DAY - 1) < 0.03:
                found = _DAY
            periods = [self.cycle.period or found, found] + [0.0] * (not is_clear)
        return [
            Cycle(pace, period, slots)
            for period in dict.fromkeys(periods)
            for slots in _slot_counts(period / pace)
        ]


def _rewound(track: Track, first: int, slots: int) -> Track:
    """The same rows, with those from step `first` on still to be learned."""
    written = track.written()
    # The row after the last may already hold the decision that is being made.
    first = max(first, written - len(track.rows) + 1)
    return Track.over(track.rows, track.clocks, first, written, slots)


def _slot_counts(steps: float) -> list[int]:
    """A slot for each step, or wider ones that average away more noise."""
    fine = min(round(steps), MOST_SLOTS)
    return [fine, _COARSE_SLOTS] if fine >= 2 * _COARSE_SLOTS else [fine if fine > 1 else 0]


def _series(rows: Records, clocks: Floats, pace: float) -> Iterator[Floats]:
    """Each reading's ranks at one value a step, since ranks tame spikes."""
    ticks = np.rint((clocks - clocks.max(initial=-np.inf)) / pace)
    kept = ticks > -min(MOST_ROWS, 2 * len(rows))
    if kept.any():
        ticks = (ticks[kept] - ticks[kept].min()).astype(np.int64)
        for column in rows["value"][kept].T:
            series = np.full(ticks.max() + 1, np.nan)
            series[ticks] = np.where(np.isnan(column), np.nan, np.sort(column).searchsorted(column))
            yield series
