"""Choosing each driver's scale and the cycle, by how well each would have forecast."""

from collections.abc import Callable, Iterator

import numpy as np

from driftrl.control.constants import PRIOR_ROWS
from driftrl.control.forecasting.form import Cycle, Period, bends_for, scales_for
from driftrl.control.forecasting.history import (
    INSTANT,
    IS_CLOSED,
    MOST_ROWS,
    VALUE,
    WALL,
    cells,
    new_rows,
)
from driftrl.control.forecasting.learning import FILLED_IN, learn_rows
from driftrl.control.forecasting.period import EVIDENCE, likely_period
from driftrl.control.forecasting.predictor import Predictor, new_scratch
from driftrl.control.forecasting.schedule import DAY, WEEK, YEAR, pace_of
from driftrl.control.forecasting.tracks import DAYS, Tracks
from driftrl.core.arrays import Floats, Records

# A trial covers this many rows, and enough turns to see the weekly profile at work.
TRIAL_ROWS, _TRIAL_TURNS = 2048, DAYS + 2
# The logarithmic scale gets this much log-likelihood a row where a trial is blind to its worth. The
# others put an always positive input near zero, which a cost in 1/x dreads: without this, plans for
# a mobile link lose a third of their lead. They also give a fleet's small units too few knots.
_HEAD_START = 0.1
_NEAR_CALENDAR = 0.03  # a period this near to a day, a week or a year is taken for it
_MOST_SERIES = 64  # that a period is sought in
MOST_SLOTS, _MOST_FILLED = 2016, 2**20

Recent = Callable[[int], Iterator[Floats]]


def best_form(
    recent: Recent,
    values: Floats,
    latest: Floats,
    cycle: Cycle,
    period: Period | None,
    is_timed: bool,
    n_seen: int,
) -> tuple[Records, Cycle]:
    """`recent(n)` gives about n rows, and `values` and `latest` are the drivers of such rows."""

    def likelihoods(scales: Records, cycle: Cycle, count: int) -> Floats:
        return replayed(scales, cycle, n_seen, list(recent(count))[::-1])[0].tallies["likelihood"]

    cycles = _cycles(list(recent(MOST_ROWS)), cycle, period, is_timed)
    bends = [bends_for(each) for each in values.T]
    scales = scales_for(values, latest, [each[0] for each in bends])
    if np.any(bends):
        options = [
            scales,
            *(scales_for(values, latest, x) for x in list(zip(*bends, strict=True))[1:]),
        ]
        fits = np.array([likelihoods(each, cycles[0], TRIAL_ROWS) for each in options])
        least = np.fmin.reduce(values, initial=np.inf)
        is_positive = least >= 0 if cycles[0].units > 1 else least > 0
        fits[-1, n_seen:] += _HEAD_START * min(TRIAL_ROWS, len(values)) * is_positive[n_seen:]
        scales = np.array(options, scales.dtype)[fits.argmax(axis=0), range(len(scales))]
    if len(cycles) == 1:
        return scales, cycles[0]
    count = max(TRIAL_ROWS, int(_TRIAL_TURNS * max(each.steps for each in cycles)))
    count *= _TRIAL_TURNS if cycles[0].units > 1 else 1
    totals = [likelihoods(scales, x, count).sum() - EVIDENCE * (x.slots > 0) for x in cycles]
    return scales, cycles[int(np.argmax(totals))]


def replayed(
    scales: Records, cycle: Cycle, n_seen: int, runs: list[Floats]
) -> tuple[Predictor, Tracks, list[Floats]]:
    """A model that has learned from each unit's rows, and those rows as it leaves them."""
    model = Predictor.new(scales, cycle, n_seen)
    tracks = Tracks.new(1 + len(runs), len(scales), cycle)
    filled = [_at_pace(each, cycle.pace) for each in runs]
    rows, lengths = np.concatenate([new_rows(0, len(scales)), *filled]), list(map(len, filled))
    units = np.repeat(np.arange(1, 1 + len(runs)), lengths)
    # Units that share a profile must not learn it from each other's future.
    order = np.argsort(rows[:, WALL], kind="stable") if cycle.units > 1 else slice(None)
    ordered = rows[order]
    learn_rows(model, tracks, new_scratch(model), units[order], ordered)
    rows[order] = ordered
    pieces = zip(np.split(rows, np.cumsum(lengths, dtype=np.int64)), runs, strict=False)
    return (
        model,
        tracks,
        [x if len(x) == len(run) else x[~np.isnan(x[:, INSTANT])] for x, run in pieces],
    )


def _at_pace(rows: Floats, pace: float) -> Floats:
    """Rows from a time of slower decisions are held for as many steps as they lasted."""
    steps = np.rint(np.diff(rows[:, INSTANT]) / pace)
    is_slow = (steps[1:] == steps[:-1]) & (steps[1:] > 1) & (steps[1:] * len(rows) <= _MOST_FILLED)
    if not is_slow.any():
        return rows
    repeats = np.concatenate([[1], np.where(is_slow, steps[1:], 1), [1]]).astype(np.int64)
    found = np.repeat(rows, repeats, axis=0)
    later = np.arange(len(found)) - np.repeat(np.cumsum(repeats) - repeats, repeats)
    found[:, WALL] += later * pace
    found[np.repeat(repeats, repeats) > 1, IS_CLOSED] = FILLED_IN
    found[later > 0, INSTANT] = np.nan
    return found


def _cycles(
    runs: list[Floats], present: Cycle, period: Period | None, is_timed: bool
) -> list[Cycle]:
    """The cycles worth a trial, the present one first."""
    pace = pace_of([each[:, INSTANT] for each in runs])
    if pace is None:
        return [Cycle(present.pace, units=max(1, len(runs)))]
    age = max(np.ptp(each[:, WALL]) for each in runs)
    has_years = bool(is_timed and age > YEAR - pace and pace < YEAR / PRIOR_ROWS)
    if period and period.is_seconds:
        periods = [period.length]
    elif period:
        # With times, a plain number may be a duration or a count, and a trial settles which.
        count, walls = round(period.length), runs[0][:, WALL]
        spans = walls[count:] - walls[:-count] if is_timed and count else walls[:0]
        paces = np.rint(np.median(spans) / pace) if len(spans) else 0
        periods = [period.length] * (period.length >= 2 * pace)
        periods += [max(period.length, paces * (paces > count)) * pace] * (
            count < MOST_ROWS or not periods
        )
    else:
        found = (likely_period(list(_series(runs, pace))[:_MOST_SERIES]) or 0.0) * pace
        for length in (DAY, WEEK, YEAR) if is_timed else ():
            found = length if abs(found - length) < _NEAR_CALENDAR * length else found
        # The calendar's cycle is always worth a trial, and so is having none.
        usual = [each for each in (DAY, WEEK, YEAR) if is_timed and 2 * pace <= each < age][:1]
        periods = [present.period or found, found, *usual, 0.0]
    if period and round(periods[0] / pace) == 1:
        # With one decision a period, only the week is left to learn.
        periods = [DAYS * periods[0], *periods]
    slots = {length: min(round(length / pace), MOST_SLOTS) for length in periods}
    return [Cycle(pace, x, y * (y > 1), len(runs), has_years) for x, y in slots.items()]


def _series(runs: list[Floats], pace: float) -> Iterator[Floats]:
    """Each driver's ranks at one value a step, since ranks tame spikes."""
    for rows in runs[:_MOST_SERIES]:
        ticks = np.rint((rows[:, WALL] - rows[:, WALL].max()) / pace)
        kept = ticks > -min(MOST_ROWS, 3 * len(rows))
        ticks = (ticks[kept] - ticks[kept].min()).astype(np.int64)
        for column in cells(rows, VALUE)[kept].T:
            series = np.full(ticks.max() + 1, np.nan)
            series[ticks] = np.where(np.isnan(column), np.nan, np.sort(column).searchsorted(column))
            yield series
