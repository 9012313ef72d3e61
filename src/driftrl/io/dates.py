"""Dates, times of day and zones, read from text.

A cell is cut into its date, clock and zone, and each distinct piece is parsed once.
"""

import csv
import io
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from driftrl.core.arrays import Floats
from driftrl.core.errors import InputError
from driftrl.io.grid import DAY, HOUR
from driftrl.io.spelling import DATE, option
from driftrl.io.table import Table, Texts

CLOCK = re.compile(
    r"(?:(\d+) days? )?(\d+)(?:[:.]([0-5]\d)(?:[:.]([0-5]\d(?:[.,]\d+)?))?|(?=\s?[AaPp]))"
    r"\s?(?:([AaPp])\.?[Mm]\.?)?"
)
STAMP = re.compile(rf"(?:[A-Za-z]+,? )?({DATE}|\d{{4}}-(?:0[1-9]|1[0-2])$)[ ,T_:@]*(.*)")
# A span, such as 00:00 - 01:00, counts from its start. A zone's full name says nothing more.
_SPAN_END = re.compile(
    r"( \([A-Z]+\))?\s+(?:[-–]|to)\s+\d.*|/\d{4}-.*|(?<=^\d\d:\d\d)[-–]\d\d:\d\d$"
    r"| \([\w ]+ Time\)$"
)
# As the Unix command date prints it.
_YEAR_LAST = re.compile(r"[A-Za-z]{3} ([A-Za-z]{3}) +(\d\d?) (\d\d:.*) (\d{4})")
_MONTH = re.compile(r"(Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*(-\d\d|[- ]\d{4})")
OR_IGNORE = f"or give {option('time', 'none')} to take the rows as they come"
_ZONE = re.compile(
    r"\s?(?:(?:UTC|GMT)?([-+])(\d\d?):?(\d\d)?|\(?(?<![A-Z])(Z|UTC|[A-Z]{2,4}T)\)?)$",
)
_HOURS_EAST = {
    **dict.fromkeys(("Z", "UTC", "GMT", "WET"), 0),
    **{"BST": 1, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "AEST": 10, "AEDT": 11},
    **{"EST": -5, "EDT": -4, "CST": -6, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7},
}
FIELD_ORDERS = {"day-first": "%d/%m/%y", "month-first": "%m/%d/%y", "year-first": "%y/%m/%d"}


def seconds_of(stamps: "pd.Series[Any]") -> Floats:
    """Seconds since 1970 by the clock that the stamps show, or NaN."""
    wall = stamps.dt.tz_localize(None).to_numpy("datetime64[us]")
    return np.asarray((wall - np.datetime64(0, "us")) / np.timedelta64(1, "s"))


def plain_time(cell: str) -> str:
    """One time, with its date before its clock."""
    if match := _YEAR_LAST.fullmatch(cell):
        return match.expand(r"\1 \2 \4 \3")
    return f"1-{cell}" if _MONTH.fullmatch(cell) else _SPAN_END.sub("", cell)


def read_clocks(text: Texts) -> Floats:
    """Seconds since midnight, or NaN. A bare number, as in 07 - 08, is an hour."""
    return _each_distinct(
        text, lambda cell: _clock(re.sub(r"^\d+$", r"\g<0>:00", plain_time(cell)))
    )


def read_dates(
    table: Table, column: int, time_format: str | None, text: Texts | None = None
) -> tuple[Floats, Floats]:
    """Each row's wall-clock seconds since 1970, and how far its zone is ahead of UTC.

    `text` stands in for the cells, where several columns make up a time.
    """
    text = table.text(column) if text is None else text
    if plain_time(text[0]) != text[0] and (
        "%" not in (time_format or "") or _SPAN_END.search(text[0])
    ):
        text = np.array([plain_time(cell) for cell in text], object)
    text, ahead = _without_zones(table, column, text)
    if time_format and "%" in time_format:
        wall = _by_pattern(text, time_format)
        table.refuse(np.isnan(wall), column, f"does not match the time format {time_format!r}")
        return wall, ahead
    wall = np.full(len(text), np.nan)
    if re.match(r"\d{4}(-|\d{4})", text[0]):
        wall = _by_pattern(text, "ISO8601")
    if (rest := np.isnan(wall)).any():
        part = table if rest.all() else table.take(rest)
        wall[rest] = _read_pieces(part, column, text[rest], time_format)
    table.refuse(
        np.isnan(wall),
        column,
        "is not a date or time such as 2024-01-31 13:30. Mend it, or give its pattern as "
        f"{option('time_format')}, {OR_IGNORE}",
    )
    return wall, ahead


def _by_pattern(text: Texts, pattern: str) -> Floats:
    """The zones are already gone from the text, so the pattern's is dropped too."""
    bare = re.sub(r"\s?(%:?[zZ]|Z|UTC|GMT)$", "", pattern)
    try:
        stamps = pd.to_datetime(
            pd.Series(text, dtype=object), format=bare, errors="coerce", utc=True
        )
    except (ValueError, re.error) as error:
        raise InputError(f"time_format={pattern!r} is not a valid pattern: {error}") from None
    return seconds_of(stamps)


def _each_distinct(text: Texts, parse: Callable[[str], float]) -> Floats:
    codes, distinct = pd.factorize(text)
    return np.array([parse(cell) for cell in distinct], np.float64)[codes]


def _clock(cell: str) -> float:
    if not (match := CLOCK.fullmatch(cell)):
        return np.nan
    days, hour, minute, second, half = match.groups("")
    hours = int(hour) % 12 + 12 * (half in "Pp") if half else int(hour)
    hours += 24 * int(days or 0)
    return HOUR * hours + 60 * int(minute or 0) + float(second.replace(",", ".") or 0)


def _without_zones(table: Table, column: int, text: Texts) -> tuple[Texts, Floats]:
    # Without a clock before it, the -31 of a date would pass for an offset.
    if not any(":" in cell[:-3] and _ZONE.search(cell) for cell in (text[0], text[-1])):
        return text, np.zeros(len(text))
    codes, tails = pd.factorize(
        np.array([cell[-10:] if ":" in cell else "" for cell in text], object)
    )
    zones = [_ZONE.search(tail) for tail in tails]
    lengths = np.array([len(zone[0]) if zone else 0 for zone in zones])[codes].tolist()
    bare = [cell[: len(cell) - length] for cell, length in zip(text, lengths, strict=True)]
    ahead = np.array([_ahead_of_utc(zone) if zone else 0 for zone in zones], np.float64)[codes]
    if len({zone and zone[0] for zone in zones}) > 1:
        complaint = "is in a zone whose offset is not known; write it as an offset, such as +02:00"
        table.refuse(np.isnan(ahead), column, complaint)
    return np.array(bare, object), np.nan_to_num(ahead)


def _ahead_of_utc(zone: re.Match[str]) -> float:
    sign, hours, minutes, name = zone.groups("")
    if name:
        return HOUR * _HOURS_EAST.get(name, np.nan)
    return float(f"{sign}1") * (HOUR * int(hours) + 60 * int(minutes or 0))


def _read_pieces(table: Table, column: int, text: Texts, order: str | None) -> Floats:
    dates, clocks = _cut_at_blank(text) or _cut_by_pattern(text)
    clock = np.array([_clock(cell) if cell else 0 for cell in clocks.categories])[clocks.codes]
    codes, distinct = dates.codes, dates.categories.to_numpy(object)
    orders = [order] if order in FIELD_ORDERS else FIELD_ORDERS
    readings = {each: _days(distinct, FIELD_ORDERS[each])[codes] for each in orders}
    return DAY * _likeliest(table, column, readings) + clock


def _cut_at_blank(text: Texts) -> list[pd.Categorical] | None:
    """Dates and clocks, if one blank parts them all. The CSV parser makes no string for a row."""
    if text[0].count(" ") != 1:
        return None
    lines = io.BytesIO("\n".join(text).encode())
    try:
        words = pd.read_csv(
            lines, sep=" ", header=None, dtype="category", na_filter=False, quoting=csv.QUOTE_NONE
        )
    except pd.errors.ParserError:
        return None
    pieces = [pd.Categorical(words[each]) for each in words]
    are_dates = all(re.fullmatch(DATE, cell) for cell in pieces[0].categories)
    return pieces if are_dates and words.shape == (len(text), 2) else None


def _cut_by_pattern(text: Texts) -> list[pd.Categorical]:
    pieces = [match.groups() if (match := STAMP.fullmatch(cell)) else ("", "") for cell in text]
    return [pd.Categorical(each) for each in np.array(pieces, object).T]


def _days(dates: Texts, pattern: str) -> Floats:
    """Days since 1970, or NaN. A month's name or a leading year of four digits needs no order."""
    slashed = np.array([re.sub("[-.]", "/", cell) for cell in dates], object)
    patterns = (pattern, pattern.replace("y", "Y"), "%Y/%m/%d", "%Y/%m")
    seconds: Floats = np.fmax.reduce([_by_pattern(slashed, each) for each in patterns])
    is_named = np.array([bool(re.search("[A-Za-z]", cell)) for cell in dates])
    seconds[is_named] = _by_pattern(dates[is_named], "mixed")
    return seconds / DAY


def _likeliest(table: Table, column: int, readings: dict[str, Floats]) -> Floats:
    """The reading in which most dates exist or, failing that, the days follow one another."""
    fewest = min(np.isnan(days).sum() for days in readings.values())
    possible = {order: days for order, days in readings.items() if np.isnan(days).sum() == fewest}
    # Of equals, min keeps the first, so two digits are a leading year only on evidence.
    best = min(possible, key=lambda order: np.ptp(np.nan_to_num(possible[order])))
    days = possible.pop(best)
    distinct = np.sort(pd.unique(days))
    if best != "year-first":
        possible.pop("year-first", None)
    # One row a day on 01/01, 01/02, 01/03 could as well be one row a month.
    if not fewest and (len(distinct) == len(days) > 1 or (np.diff(distinct) > 1).any()):
        for order, other in possible.items():
            choices = f"{option('time_format', best)} or {order!r}"
            table.refuse(days != other, column, f"is ambiguous in its order; give {choices}")
    return days
