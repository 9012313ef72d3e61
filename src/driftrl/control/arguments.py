"""Checks on what a controller is given. Nothing here changes anything."""

import math
import sys
from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from driftrl.control.choices import Veto, checked_veto
from driftrl.control.constants import MAX_HORIZON
from driftrl.control.forecasting.ahead import MAX_SCENARIOS, Ahead
from driftrl.control.forecasting.history import Moment
from driftrl.control.times import Time, checked_time
from driftrl.control.units import Decision
from driftrl.core.errors import InputError, unknown_name
from driftrl.core.limits import check_limit, whole_number
from driftrl.systems.levels import MAX_MAGNITUDE, bounded_number
from driftrl.systems.space import is_missing, plain_number
from driftrl.systems.system import System

MAX_UNIT_NAME = 200


class Readings(NamedTuple):
    values: dict[str, Any]  # plain Python, as users' functions are to get them
    state: list[float]  # NaN where a reading was left out


class Request(NamedTuple):
    """The checked arguments of `decide`."""

    readings: Readings
    unit: str = ""
    time: Time | None = None
    veto: Veto | None = None
    ahead: Ahead | None = None


class Report(NamedTuple):
    """The checked arguments of `observe`."""

    id: int
    reward: float
    readings: Readings
    action: tuple[float, ...] | None = None
    censored: tuple[str, ...] = ()  # the inputs that were at least what the readings say


def checked_request(
    system: System,
    readings: Any,
    unit: Any = None,
    time: Any = None,
    allowed: Any = None,
    ahead: Any = None,
) -> Request:
    checked = checked_readings(system, readings)
    for name in system.state:
        if name not in checked.values:
            raise InputError(f"the reading {name!r} is missing")
    for name in system.signals:
        if name not in readings:
            raise InputError(f"the reading {name!r} is missing. If its sensor is down, give None")
    return Request(
        checked,
        checked_unit(unit),
        None if time is None else checked_time(time),
        None if allowed is None else checked_veto(system, allowed),
        None if ahead is None else checked_ahead(system, ahead),
    )


def checked_report(
    system: System,
    id: Any,
    reward: Any,
    readings: Any = None,
    action: Any = None,
    censored: Any = None,
) -> Report:
    """A reward of NaN is left to the step function."""
    number = id if type(id) is int else checked_id(id)
    checked = checked_readings(system, {} if readings is None else readings)
    censored = (censored,) if isinstance(censored, str) else tuple(censored or ())
    for name in censored:
        if name not in system.inputs:
            raise unknown_name("input in censored", str(name), system.inputs)
    return Report(
        number,
        math.nan if reward is None and system.step else bounded_number("reward", reward),
        checked,
        None if action is None else system.checked_action(action),
        censored,
    )


def checked_id(id: Any) -> int:
    return whole_number("id", id.id if isinstance(id, Decision) else id, -sys.maxsize, sys.maxsize)


def checked_readings(system: System, given: Any) -> Readings:
    if type(given) is not dict:
        if not hasattr(given, "items"):
            raise InputError(f"readings must be a dict by name, not {given!r:.60}")
        given = dict(given.items())
    values, state = system.state_space.read(given)
    for name in system.outside:
        if (value := given.get(name)) is not None and not is_missing(value):
            values[name] = plain_number(bounded_number(name, value))
    if len(values) < len(given):
        # A plant's record of a step may well hold these too. The system's own are used.
        for name in given.keys() - {*system.state, *system.drivers}:
            raise unknown_name("reading", str(name), (*system.state, *system.outside))
    return Readings(values, state)


def checked_unit(unit: Any) -> str:
    """The unit's name. 7 and "7" are one unit, as a log cannot tell them apart."""
    if unit is None:
        return ""
    if not isinstance(unit, str | Integral):
        raise InputError(f"unit must be a name or a whole number, not {unit!r:.60}")
    check_limit("the length of a unit's name", len(name := str(unit)), MAX_UNIT_NAME)
    return name


def checked_settings(system: System, settings: Any) -> dict[str, Any]:
    if not hasattr(settings, "items"):
        raise InputError(f"settings must be a dict of numbers by name, not {settings!r:.60}")
    for name in set(settings.keys()) - system.settings.keys():
        raise unknown_name("setting", str(name), system.settings)
    return {x: plain_number(bounded_number(f"the setting {x}", y)) for x, y in settings.items()}


def checked_ahead(system: System, ahead: Mapping[str, Any]) -> Ahead | None:
    """Leads count from this step, so a signal's first value is in the second row."""
    if not hasattr(ahead, "items"):
        raise InputError(f"ahead must be a dict of each reading's coming values, not {ahead!r:.60}")
    tables = {}
    for name, values in ahead.items():
        if name not in system.outside:
            raise unknown_name("outside reading in ahead", str(name), system.outside)
        try:
            table = np.array(() if values is None else values, np.float64)
        except (TypeError, ValueError, OverflowError):
            table = np.empty(())
        if table.ndim not in (1, 2) or (np.abs(table) > MAX_MAGNITUDE).any():
            raise InputError(
                f"ahead[{name!r}] must be a list of finite numbers, nearest first, or a row of "
                "them for each scenario"
            )
        table = np.atleast_2d(table).T
        check_limit(f"the length of ahead[{name!r}]", len(table), MAX_HORIZON - 1)
        check_limit(f"the scenarios of ahead[{name!r}]", table.shape[1], MAX_SCENARIOS)
        if table.size:
            first = np.full((int(name in system.signals), table.shape[1]), np.nan)
            tables[system.drivers.index(name)] = np.concatenate([first, table])
    means = np.full((max(map(len, tables.values()), default=0), len(system.drivers)), np.nan)
    for driver, table in tables.items():
        means[: len(table), driver] = table.mean(axis=1)
    return (
        Ahead(
            Moment(math.nan, math.nan), means, {x: y for x, y in tables.items() if y.shape[1] > 1}
        )
        if tables
        else None
    )
