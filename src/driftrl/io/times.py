"""Find when each row of a trace was measured."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from driftrl.core.arrays import Floats
from driftrl.io.cells import is_numeric, read_numbers
from driftrl.io.layout import DATE, plain_name
from driftrl.io.table import Table

if TYPE_CHECKING:
    import pandas as pd

DAY = 86_400
_CLOCK = r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([AaPp][Mm])?"
_DAY_AND_MONTH = r"^(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b"
_TIME_NAME = r"ts|date|datetime|(unix|epoch|elapsed)(time|timestamp)?|time|timestamp"
_SECONDS_IN = {
    "ns": 1e-9,
    "us": 1e-6,
    "ms|millis|milliseconds": 1e-3,
    "s|secs?|seconds?": 1.0,
    "mins?|minutes?": 60.0,
    "h|hrs?|hours?": 3600.0,
    "d|days?": float(DAY),
}


@dataclass(frozen=True)
class Times:
    seconds: Floats
    columns: tuple[int, ...]
    notes: tuple[str, ...] = ()


def find_times(table: Table, candidates: list[int]) -> Times | None:
    """The times that the `candidates` among the columns give, if any do."""
    dates = [each for each in candidates if _mostly(table, each, rf"(\w+,? )?({DATE}).*")]
    clocks = [each for each in candidates if _mostly(table, each, _CLOCK)]
    hours = [each for each in _named(table, candidates, r"hr|hour") if _holds_hours(table, each)]
    readings = (
        _read_dates(table, each) if each in dates else _read_counter(table, each)
        for each in [*dates, *candidates]
        if each not in hours
    )
    base = next(filter(None, readings), None)
    if not (clocks or hours) or (base and len(np.unique(base.seconds % DAY)) > 1):
        return base
    if clocks:
        used, offset = clocks[:1], _read_clock(table, clocks[0])
    else:
        minutes = _named(table, candidates, r"min|minute")[:1]
        used, offset = hours[:1] + minutes, 3600 * read_numbers(table, hours[0])
        offset += sum(60 * read_numbers(table, each) for each in minutes)
    if base:
        return Times(base.seconds + offset, (*base.columns, *used), base.notes)
    if offset.max() <= DAY:
        # With no date, a jump of half a day against the flow of time is a midnight.
        jumps = np.diff(offset, prepend=offset[0])
        direction = 1 if np.median(jumps) >= 0 else -1
        offset += direction * DAY * np.cumsum(direction * jumps <= -DAY / 2)
    return Times(offset, tuple(used))


def names_time(table: Table, column: int) -> bool:
    pattern = f"({_TIME_NAME})({'|'.join(_SECONDS_IN)}|utc)?"
    return re.fullmatch(pattern, plain_name(table.name(column))) is not None


def _mostly(table: Table, column: int, pattern: str) -> bool:
    return bool(table.select(f"regexp_full_match(c{column}, '{pattern}')").mean() >= 0.5)


def _named(table: Table, candidates: list[int], pattern: str) -> list[int]:
    named = [each for each in candidates if re.fullmatch(pattern, plain_name(table.name(each)))]
    return [each for each in named if is_numeric(table, each)]


def _is_ordered(values: Floats) -> bool:
    steps = np.diff(values)
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def _holds_hours(table: Table, column: int) -> bool:
    values = read_numbers(table, column, allow_missing=True)
    return bool(np.nanmax(values) <= 24) or _is_ordered(values)


def _text(table: Table, column: int) -> "pd.Series[str]":
    import pandas as pd

    return pd.Series(table.select(f"c{column}"), dtype=str)


def _read_clock(table: Table, column: int) -> Floats:
    parts = _text(table, column).str.replace(",", ".").str.extract(f"^{_CLOCK}$")
    table.refuse(parts[0].isna().to_numpy(), column, "is not a time of day")
    hour, minute, second = (parts[each].astype(float).fillna(0).to_numpy() for each in range(3))
    half = parts[3].fillna("").str.lower().to_numpy()
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "pm"))
    return np.asarray(3600 * hour + 60 * minute + second, np.float64)


def _parse(text: "pd.Series[str]") -> Floats:
    """Seconds since 1970, or NaN. A time with no zone is read as UTC, whatever the machine's."""
    import pandas as pd

    def seconds(part: "pd.Series[str]", spelling: str) -> Floats:
        stamps = pd.to_datetime(part, format=spelling, errors="coerce", utc=True)
        return np.array((stamps - pd.Timestamp(0, unit="s", tz="UTC")).dt.total_seconds(), float)

    values = seconds(text, "ISO8601")
    wordy = np.isnan(values) & text.str.contains(r"\d.*[A-Za-z]{2}|[A-Za-z]{2}.*\d").to_numpy()
    if wordy.any():
        values[wordy] = seconds(text[wordy], "mixed")
    return values


def _read_dates(table: Table, column: int) -> Times:
    text = _text(table, column)
    fields = text.str.extract(_DAY_AND_MONTH)
    notes: tuple[str, ...] = ()
    if fields[0].isna().all():
        seconds = _parse(text)
    else:
        year = fields[2].where(fields[2].str.len() == 4, "20" + fields[2])
        clock = text.str.replace(_DAY_AND_MONTH + ",?", "", regex=True)
        readings = {}
        for order, month, day in (("day", 1, 0), ("month", 0, 1)):
            iso = year + "-" + fields[month] + "-" + fields[day] + clock
            readings[order] = _parse(iso.where(fields[month].astype(float) <= 12, ""))
        order = _date_order(table, column, readings)
        seconds, notes = readings[order], (f"read dates with the {order} first",)
    table.refuse(np.isnan(seconds), column, "is not a date or time such as 2024-01-31 13:30")
    return Times(seconds, (column,), notes)


def _date_order(table: Table, column: int, readings: dict[str, Floats]) -> str:
    """The reading in which more dates exist or, failing that, the days follow one another."""
    failures = {order: np.isnan(seconds).sum() for order, seconds in readings.items()}
    if any(failures.values()):
        return min(failures, key=failures.__getitem__)
    order = min(readings, key=lambda each: np.ptp(readings[each]))
    days = np.unique(readings[order] // DAY)
    # One row a day on 01/01, 01/02, 01/03 could as well be one row a month.
    if len(days) == len(table) > 1 or (np.diff(days) > 1).any():
        table.refuse(
            readings["day"] != readings["month"],
            column,
            "is ambiguous: the day or the month may come first. Write dates as 2024-01-31",
        )
    return order


def _read_counter(table: Table, column: int) -> Times | None:
    """Times from a column of numbers, if its name or its size says that it holds them."""
    name = plain_name(table.name(column))
    prefix = f"(t|{_TIME_NAME})" + "?" * (len(name) > 2)
    units = [size for unit, size in _SECONDS_IN.items() if re.fullmatch(f"{prefix}({unit})", name)]
    is_named = names_time(table, column)
    is_epoch = _mostly(table, column, r"[12]\d{9}(\d{3}){0,3}([.,]\d+)?")
    is_possible = is_named or units or name == "t" or (is_epoch and not name)
    if not is_possible or not is_numeric(table, column):
        return None
    if _mostly(table, column, r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?") and not is_epoch:
        return _read_dates(table, column)
    values = read_numbers(table, column, allow_missing=True)
    # A column called `T` or `minutes`, or one of large numbers, may be a measurement.
    is_recent = is_epoch and np.ptp(values) < 0.05 * values.max()
    if not (is_named or is_recent or _is_ordered(values)):
        return None
    table.refuse(np.isnan(values), column, "stands where a time is needed")
    if is_epoch:
        return Times(values / 1000 ** round(np.log10(np.median(values) / 1e9) / 3), (column,))
    step = _usual_step(table, column, values)
    if units and name not in ("ts", "dates"):
        return Times(values * units[0], (column,))
    if values.min() > 30_000 and values.max() < 60_000 and (step <= 1 or "date" in name):
        if "date" not in name and abs(step - round(step, 3)) < 1e-7:
            doubt = "may be seconds or a spreadsheet's days; call the column 'time_s' or 'date'"
            table.refuse(values == values[0], column, doubt)
        note = f"read column {table.label(column)} as a spreadsheet's day numbers"
        return Times(np.round(values * DAY), (column,), (note,))
    return Times(values, (column,), (f"took column {table.label(column)} to be in seconds",))


def _usual_step(table: Table, column: int, values: Floats) -> float:
    """The median step. Numbers that are neither in order nor evenly spaced are not times."""
    gaps = np.diff(np.sort(values))
    step = float(np.median(gaps)) if len(gaps) else 1.0
    backward = np.diff(values, prepend=values[0]) < 0
    if 0.2 < backward.mean() < 0.8 and not _is_ordered(values):
        is_even = step > 0 and np.isclose(gaps, step, rtol=0.1).mean() >= 0.5
        advice = "goes back in time, as many rows do. Sort the rows or, if these are not times, "
        table.refuse(backward & (not is_even), column, advice + "rename the column")
    return step
