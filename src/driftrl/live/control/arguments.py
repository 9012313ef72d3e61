"""Checks on what a controller is given. Nothing here changes anything."""

from collections.abc import Collection, Mapping
from datetime import UTC, date, datetime, timedelta
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from driftrl.agents.forecast.learner import MAX_HORIZON
from driftrl.agents.forecast.outside.forecaster import Period
from driftrl.core.arrays import Bools, Floats
from driftrl.core.errors import InputError, unknown_name
from driftrl.core.limits import check_limit
from driftrl.io.trace_options import TraceOptions
from driftrl.systems.levels import finite_number
from driftrl.systems.system import System

MAX_UNIT_NAME = 200
# Beyond this, squares and sums of readings or rewards would overflow.
MAX_MAGNITUDE = 1e100
_PLAIN, _FLOATS = (float, int, np.float64, np.int64), (float, np.floating)


class Readings(NamedTuple):
    values: dict[str, Any]  # plain Python, as `step` and `rule` are to get them
    position: list[float]  # of each state reading; NaN where it was left out


def checked_readings(system: System, given: Any, required: Collection[str]) -> Readings:
    if type(given) is not dict:
        if not hasattr(given, "items"):
            raise InputError(f"readings must be a dict by name, not {given!r:.60}")
        given = dict(given.items())
    values, position = {}, []
    for levels in system.levels:
        value, place = given.get(levels.name), np.nan
        if value is not None:
            place = levels.position(value)
            values[levels.name] = levels.values[int(place)] if place % 1 == 0 else float(value)
        position.append(place)
    for name in system.outside:
        value = given.get(name)
        # NaN is how tables and sensors say that a value is missing.
        if value is not None and not (isinstance(value, _FLOATS) and value != value):
            number = bounded_number(name, value)
            values[name] = int(number) if number.is_integer() and abs(number) < 2**53 else number
    if len(values) < len(given):
        for name in given.keys() - {*system.state, *system.outside}:
            raise unknown_name("reading", str(name), (*system.state, *system.outside))
    for name in required:
        if name not in values:
            raise InputError(f"the reading {name!r} is missing")
    return Readings(values, position)


def bounded_number(what: str, value: Any) -> float:
    if type(value) in _PLAIN and -MAX_MAGNITUDE <= value <= MAX_MAGNITUDE:
        return float(value)
    number = finite_number(what, value)
    if abs(number) > MAX_MAGNITUDE:
        raise InputError(f"{what} is {number:g}, beyond the limit of ±{MAX_MAGNITUDE:g}")
    return number


def checked_unit(unit: Any) -> str:
    """The unit's name. 7 and "7" are one unit, as a log cannot tell them apart."""
    if unit is None:
        return ""
    if not isinstance(unit, str | Integral):
        raise InputError(f"unit must be a name or a whole number, not {unit!r:.60}")
    check_limit("the length of a unit's name", len(name := str(unit)), MAX_UNIT_NAME)
    return name


def checked_time(time: Any) -> float:
    """Seconds by the wall clock, which is the one that daily habits follow."""
    if isinstance(time, Real):
        return bounded_number("time", time)
    try:
        if isinstance(time, np.datetime64):
            time = time.astype("datetime64[us]").item()
        elif isinstance(time, str):
            time = datetime.fromisoformat(time.strip())
        if not isinstance(time, datetime):
            time = datetime.combine(time, datetime.min.time())
        return finite_number("time", date_seconds(time))
    except (TypeError, ValueError):
        raise InputError(
            f"time must be a datetime, an ISO 8601 text or a number of seconds, not {time!r:.60}"
        ) from None


def date_seconds(time: datetime) -> float:
    return datetime.combine(date(time.year, time.month, time.day), time.time(), UTC).timestamp()


def checked_period(period: Any) -> Period | None:
    if period is None:
        return None
    if isinstance(period, np.timedelta64):
        period = timedelta(seconds=period / np.timedelta64(1, "s"))
    if isinstance(period, str | timedelta):
        seconds = TraceOptions.checked("period", {"interval": period}).interval
        return Period(finite_number("period", seconds), is_seconds=True)
    if bounded_number("period", period) <= 0:
        raise InputError(f"period must be above zero, not {period}")
    return Period(float(period))


def checked_ahead(system: System, ahead: Any) -> Floats:
    """Rows of leads, counted from this step: so a signal's first value is in the second row."""
    if not hasattr(ahead, "items"):
        raise InputError(f"ahead must be a dict of each reading's coming values, not {ahead!r:.60}")
    columns = {}
    for name, values in ahead.items():
        if name not in system.outside:
            raise unknown_name("outside reading in ahead", str(name), system.outside)
        try:
            column = np.array(values, np.float64)
        except (TypeError, ValueError, OverflowError):
            column = np.empty(())
        if column.ndim != 1 or (np.abs(column) > MAX_MAGNITUDE).any():
            raise InputError(f"ahead[{name!r}] must be a list of finite numbers, nearest first")
        check_limit(f"the length of ahead[{name!r}]", len(column), MAX_HORIZON - 1)
        columns[system.outside.index(name)] = int(name in system.signals), column
    leads = max((first + len(column) for first, column in columns.values()), default=0)
    table = np.full((leads, len(system.outside)), np.nan)
    for reading, (first, column) in columns.items():
        table[first : first + len(column), reading] = column
    return table


def checked_veto(system: System, allowed: Any) -> Bools:
    """From the actions that may be taken, or a boolean for each action."""
    if isinstance(allowed, str | bytes | Mapping) or not isinstance(allowed, Collection):
        raise InputError(f"allowed must be a set of actions, not {allowed!r:.60}")
    items = list(allowed)
    is_mask = all(isinstance(each, bool | np.bool_) for each in items)
    if is_mask and len(items) == system.n_actions and not isinstance(allowed, set | frozenset):
        return np.array(items, np.bool_)
    if len(set(map(str, items))) < len(items):
        raise InputError(
            f"allowed={allowed!r:.60} repeats an action. Give a set of actions, or True or False "
            "for each"
        )
    mask = np.zeros(system.n_actions, np.bool_)
    mask[[system.action_levels.place(each) for each in items]] = True
    return mask
