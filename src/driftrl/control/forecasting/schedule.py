"""When a unit's decisions happen: at a pace, and not while it is closed."""

import math
from datetime import datetime, timedelta, tzinfo

import numpy as np

from driftrl.control.forecasting.history import INSTANT, WALL, History, Moment
from driftrl.core.arrays import Floats, Ints

DAY = 86_400.0
WEEK, YEAR = 7 * DAY, 365.25 * DAY
# So many like gaps in a row set a new pace.
RUN = 6
# A slot is closed once it has been passed over twice, with no decision in this many weeks or days.
_RECALLED = 4


def pace_of(runs: list[Floats]) -> float | None:
    """The usual gap in these runs of times, of which the first is the most recent."""
    gaps = np.concatenate([np.empty(0), *(np.diff(each)[::-1] for each in runs)])
    if not len(gaps := gaps[gaps > 0]):
        return None
    typical = steady_gap(gaps[:RUN]) or np.quantile(gaps, 0.5, method="lower")
    # Neither jitter nor a change of the clocks must move the period, which may be a count of these.
    near = gaps[np.abs(gaps - typical) <= typical / 2]
    return float(f"{typical if np.mean(near == typical) > 0.5 else near.mean():.4g}")


def steady_gap(gaps: Floats) -> float:
    """Their size if they are enough and alike, and otherwise 0."""
    return float(gaps[0]) if len(gaps) >= RUN and np.ptp(gaps) <= gaps[0] / 10 else 0.0


def coming_steps(history: History, wall: float, pace: float, count: int) -> Floats | None:
    """How many paces after `wall` each of the next decisions falls, unless it is at every one."""
    rows = history.rows
    if len(rows) < 2 or 2 * pace > WEEK:
        return None
    age = wall - rows[0, WALL]
    cycle = WEEK if age >= 2 * WEEK else DAY
    slots = round(cycle / pace)
    if slots < 2 or age < 2 * cycle:
        return None
    first = max(0, len(rows) - _RECALLED * slots)
    if wall - rows[first, WALL] < (len(rows) - first + 1) * pace:
        return None
    back = np.rint((wall - rows[first:, WALL]) / pace).astype(np.int64)
    is_open = np.zeros(slots, np.bool_)
    passed = _passed(back, DAY / pace)
    is_open[0] = is_open[-passed[passed <= _RECALLED * slots] % slots] = True
    # After a long stop, nothing recent says when it is open.
    if is_open.all() or np.count_nonzero(passed <= _RECALLED * slots) < 2 * is_open.sum():
        return None
    offsets = np.flatnonzero(is_open)
    turns = slots * np.arange(math.ceil(count / len(offsets)))
    return (turns[:, None] + offsets).ravel()[:count].astype(np.float64)


def _passed(back: Ints, day: float) -> Ints:
    """How many paces ago it was open, from how many ago it decided.

    If days went by before it took up this pace, each decision then stood for several of today's.
    """
    gaps = back[:-1] - back[1:]
    start = (gaps == 1).tobytes().find(b"\x01" * RUN)
    if start < RUN or back[0] - back[start] < day:
        return back
    held = np.arange(min(np.median(gaps[:start]), day)).astype(np.int64)
    return np.append(back[:start, None] - held, back[start:])


def coming_moments(
    now: Moment, pace: float, count: int, leads: Floats | None, zone: tzinfo | None
) -> Floats:
    """[steps, (instant, wall)]. When clocks change, days and opening hours keep to the wall."""
    moments = np.add.outer(pace * (np.arange(count) if leads is None else leads), now)
    if zone and _offset(moments.item(-1, INSTANT), zone) != (first := _offset(now.instant, zone)):
        shifts = [_offset(each, zone) - first for each in moments[:, INSTANT].tolist()]
        if leads is None and pace < DAY:
            moments[:, WALL] += shifts
        else:
            moments[:, INSTANT] -= shifts
    return moments


def _offset(instant: float, zone: tzinfo) -> float:
    return (datetime.fromtimestamp(instant, zone).utcoffset() or timedelta()).total_seconds()
