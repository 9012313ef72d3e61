"""A measured signal, read from one column of a table and put on a regular grid."""

import os
import re
from dataclasses import dataclass

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import InputError
from driftrl.io.cells import is_numeric, read_numbers
from driftrl.io.grid import fit_grid
from driftrl.io.loading import PARQUET
from driftrl.io.table import Table
from driftrl.io.times import DAY, Times, find_times, names_time
from driftrl.io.units import convert, find_unit_column

# Past this a trace is mostly invention, and the usual cause is one mistyped date.
MAX_SLOTS_PER_ROW = 10
_SAMPLE_WITH_WORDS = re.compile(
    r"(about|approx\w*|around|circa|ca|over|under|[~≈<>≤≥$€£'=]+)\.?\s*[-+]?\d[\d., ]*"
    r"|\D+\s[-+]?\d+([.,]\d+)+|[-+]?\d[\d.,]*(\s+\S+|\s*[*?]+)",
    re.IGNORECASE,
)


@dataclass(frozen=True, eq=False)
class Trace:
    values: Floats
    """Finite and evenly spaced in time."""
    unit: str | None = None
    interval: float | None = None
    """Seconds per sample, if the file gives times."""
    period: int | None = None
    """Samples per day, if the interval divides a day and the trace covers two."""
    notes: tuple[str, ...] = ()
    """One line for each repair or assumption."""


def read_trace(path: str | os.PathLike[str], column: int | str | None = None) -> Trace:
    """Read the `column` with this name or number (from 1), or else the only one of values."""
    table = Table(path)
    _refuse_totals(table)
    if table.width == 1 and table.header and table.layout.separator != PARQUET:
        _refuse_doubtful_start(table, is_named=column == table.name(0))
    notes = []
    if table.layout.title_lines:
        notes.append(f"skipped {table.layout.title_lines} line(s) above the table")
    if column is None:
        numeric = [each for each in range(table.width) if is_numeric(table, each)]
        times = find_times(table, [each for each in range(table.width) if [each] != numeric])
        chosen = _only_column(table, numeric, times, notes)
    else:
        chosen = table.column(column)
        times = find_times(table, [each for each in range(table.width) if each != chosen])
    if re.search(r"\s[-+]?\d[\d.,]*$", table.name(chosen)):
        notes.append(f"took {table.label(chosen)} for the column's name, not for a sample")
    values = read_numbers(table, chosen, allow_missing=True)
    if np.isnan(values).all():
        raise InputError(f"{path}: column {table.label(chosen)} has no values")
    _refuse_unlabelled_total(table, chosen, values)
    unit = None
    if (units := find_unit_column(table, chosen, times.columns if times else ())) is not None:
        values, unit = convert(table, units, values, notes)

    interval = period = None
    slots = np.arange(len(table))
    if times and len(table) > 1:
        interval, slots = _slots(table, times, notes)
    elif (skipped := np.diff(table.records) > 1).any():
        notes.append(
            f"skipped empty rows, the first after {table.place(int(skipped.argmax()))}; "
            "write NA where a sample is missing"
        )
    for each in range(table.width):
        if not times and each != chosen and names_time(table, each):
            notes.append(f"found no times in column {table.label(each)}, so gaps cannot be seen")
    values = _fill(slots, values, notes)
    if interval and interval < DAY:
        per_day = round(DAY / interval)
        if abs(per_day * interval - DAY) < 1e-6 and len(values) >= 2 * per_day:
            period = per_day
    return Trace(values, unit, interval, period, tuple(notes))


def _refuse_totals(table: Table) -> None:
    for column, cell in enumerate(table.row(-1)):
        if cell.lower().rstrip(":s") in ("total", "grand total", "sum", "average", "mean"):
            cells = table.select(f"c{column}") == cell
            if cells.sum() == 1:
                table.refuse(cells, column, "marks a summary, not a sample; remove that row")


def _refuse_unlabelled_total(table: Table, column: int, values: Floats) -> None:
    earlier = values[:-1][values[:-1] > 0]
    # Among a few samples, one may equal the sum of the others by chance.
    if len(earlier) >= 10 and np.isclose(
        np.sum(earlier / len(earlier)), values[-1] / len(earlier), 1e-3, 0
    ):
        complaint = "is the sum of the values above it, not a sample; remove that row"
        table.refuse(np.arange(len(table)) == len(table) - 1, column, complaint)


def _refuse_doubtful_start(table: Table, is_named: bool) -> None:
    """A lone column has no neighbours to show whether its first line is a name."""
    if is_named:
        return
    way_out = f"If {table.label(0)} is the column's name, give it as --column"
    if _SAMPLE_WITH_WORDS.fullmatch(table.name(0)):
        raise InputError(
            f"{table.path}, line {table.layout.title_lines + 1}: {table.label(0)} may be a sample "
            f"or a name. Write a sample as a bare number. {way_out}"
        )
    if not table.row(0)[0]:
        complaint = "may be a missing sample or a blank row under a title. Write NA or remove it"
        table.refuse(np.arange(len(table)) == 0, 0, f"{complaint}. {way_out}")


def _only_column(table: Table, numeric: list[int], times: Times | None, notes: list[str]) -> int:
    choices = [each for each in numeric if not times or each not in times.columns]
    if not choices:
        raise InputError(
            f"{table.path} has no column of numbers to use as a trace. Write them bare, with no "
            f"% or unit; {table.place(0)} holds {', '.join(map(repr, table.row(0))):.200}"
        )
    if len(choices) > 1 and table.header is not None:
        listed = ", ".join(map(table.label, choices[:30]))
        raise InputError(f"{table.path} has several numeric columns; give --column: {listed}")
    if len(choices) > 1:
        notes.append(f"used column {choices[0] + 1} of {table.width}; --column picks another")
        is_split = table.width == 2 and table.layout.separator == ","
        if is_split and table.select(r"regexp_full_match(c0 || c1, '-?\d+')").all():
            notes.append("if the commas are decimal commas, add a header line such as 'value'")
    return choices[0]


def _slots(table: Table, times: Times, notes: list[str]) -> tuple[float, Ints]:
    """The grid's interval, and the place of each row on it."""
    seconds, column = times.seconds, times.columns[0]
    if np.ptp(seconds) < 1e-6:
        table.refuse(np.arange(len(table)) == 1, column, "is the time of every row; remove it")
    notes += times.notes
    if (np.diff(seconds) < 0).any():
        notes.append("put the rows in order of time")
    interval, position = fit_grid(seconds)
    if not position.max() < MAX_SLOTS_PER_ROW * len(table):
        distance = np.abs(seconds - np.median(seconds))
        table.refuse(
            distance == distance.max(),
            column,
            f"is so far from the other times that over 90% of a {interval:g} s grid would be "
            "gaps. Correct it, or split the trace",
        )
    slots = np.round(position).astype(np.int64)
    if moved := np.count_nonzero(np.abs(position - slots) > 1e-3):
        notes.append(f"moved {moved:,} sample(s) to the nearest point of a {interval:g} s grid")
    return interval, slots


def _fill(slots: Ints, values: Floats, notes: list[str]) -> Floats:
    """One value per slot: the mean of its samples, or else a line between its neighbours."""
    present = ~np.isnan(values)
    length = int(slots.max()) + 1
    counts = np.bincount(slots[present], minlength=length)
    means = np.bincount(slots[present], values[present] / counts[slots[present]], length)
    known = np.flatnonzero(counts)
    if repeats := int(present.sum()) - len(known):
        notes.append(f"merged {repeats:,} repeated time(s) by averaging")
    if gaps := length - len(known):
        notes.append(f"filled {gaps:,} missing sample(s) of {length:,} by interpolation")
    # Halving keeps the difference of two huge values finite.
    return np.asarray(2 * np.interp(np.arange(length), known, means[known] / 2), np.float64)
