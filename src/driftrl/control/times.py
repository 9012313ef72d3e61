"""Times and periods as users give them, and the readings that are known from the time."""

from datetime import UTC, datetime, timedelta, tzinfo
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from driftrl.control.forecasting.form import Period
from driftrl.control.forecasting.history import Moment
from driftrl.control.forecasting.schedule import DAY
from driftrl.core.arrays import Floats
from driftrl.core.errors import InputError
from driftrl.io.trace_options import TraceOptions
from driftrl.systems.levels import bounded_number, finite_number
from driftrl.systems.space import plain_number
from driftrl.systems.system import System

# Seconds from this one on are taken for dates, where nothing else says so.
YEAR_1980 = 315_532_800
_EPOCH = datetime(1970, 1, 1)


class Time(NamedTuple):
    moment: Moment
    is_date: bool = False
    zone: tzinfo | None = None


def checked_time(time: Any) -> Time:
    if isinstance(time, Real) and not isinstance(time, np.timedelta64):
        return Time(Moment(seconds := bounded_number("time", time), seconds))
    try:
        if isinstance(time, np.datetime64):
            time = time.astype("datetime64[us]").item()
        elif isinstance(time, str):
            time = datetime.fromisoformat(time.strip())
        if not isinstance(time, datetime):
            time = datetime.combine(time, datetime.min.time())
        wall = finite_number("time", time.replace(tzinfo=UTC).timestamp())
        offset = time.utcoffset() or timedelta()
        return Time(Moment(wall - offset.total_seconds(), wall), True, time.tzinfo)
    except (TypeError, ValueError):
        raise InputError(
            f"time must be a datetime, an ISO 8601 text or a number of seconds, not {time!r:.60}"
        ) from None


def checked_period(period: Any) -> Period | None:
    if period is None or isinstance(period, Period):
        return period
    if isinstance(period, np.timedelta64):
        period = timedelta(seconds=period / np.timedelta64(1, "s"))
    if isinstance(period, str | timedelta):
        seconds = TraceOptions.checked("period", {"interval": period}).interval
        return Period(finite_number("period", seconds), is_seconds=True)
    if bounded_number("period", period) <= 0:
        raise InputError(f"period must be above zero, not {period}")
    return Period(float(period))


def as_given(instant: float, wall: float, like: Time, pace: float) -> Any:
    """In the form in which `like` was given. Days follow the wall clock when it changes."""
    if not like.is_date:
        return plain_number(instant)
    if like.zone and pace < DAY:
        return datetime.fromtimestamp(instant, like.zone)
    return (_EPOCH + timedelta(seconds=wall)).replace(tzinfo=like.zone)


class KnownReadings:
    """The units that decide together share the functions' answers. None is kept for longer, since
    a function may read a tariff that is then edited."""

    def __init__(self, system: System) -> None:
        self._functions, self._found = system.known, dict[Any, list[float]]()

    def forget(self) -> None:
        self._found.clear()

    def at(self, instants: Floats, walls: Floats, like: Time, pace: float) -> Floats:
        rows, found = [], self._found
        for moment in zip(instants.tolist(), walls.tolist(), strict=True):
            if (row := found.get(key := (moment, like.zone))) is None:
                row = found[key] = self._values(as_given(*moment, like, pace))
            rows.append(row)
        return np.array(rows, np.float64).reshape(len(rows), len(self._functions))

    def _values(self, time: Any) -> list[float]:
        values = []
        for name, function in self._functions.items():
            try:
                value = function(time)
            except Exception as error:
                hint = ". For dates, give each decision its time as a datetime"
                raise InputError(
                    f"known[{name!r}]({time}) raised {type(error).__name__}: {error}"
                    + hint * (not isinstance(time, datetime))
                ) from error
            try:
                values.append(bounded_number("its value", value))
            except InputError as error:
                raise InputError(f"known[{name!r}]({time}): {error}") from None
        return values
