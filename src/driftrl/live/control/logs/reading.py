"""Reading a log as operations keep it: any order, several units, gaps and empty cells."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.core.errors import InputError
from driftrl.core.limits import check_limit
from driftrl.io.cells import holds_numbers, is_numeric, read_labels, read_numbers
from driftrl.io.grid import DAY
from driftrl.io.series import series_column
from driftrl.io.spelling import NO_READING, option
from driftrl.io.table import Source, Table
from driftrl.io.times import Times, read_times
from driftrl.live.control.arguments import MAX_MAGNITUDE, checked_unit
from driftrl.live.control.logs.rows import Rows
from driftrl.live.control.units import MAX_UNITS
from driftrl.live.timeline import interval_of, missed_steps
from driftrl.systems.levels import Levels
from driftrl.systems.system import System

# A few rows share a time when the clocks go back. Many do only if the log is being misread.
_MOST_CLASHING = 0.1
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SERIALS = 32_874, 54_789  # the years 1990 and 2050, as spreadsheets count days
_YEAR_1980 = 315_532_800


def read_rows(
    system: System,
    source: Source,
    time: str | int | None = None,
    unit: str | int | None = None,
    time_format: str | None = None,
) -> Rows:
    table = Table(source, (*system.state, *system.outside, "action", "reward"))
    columns, absent = _columns(table, system)
    used = set(columns.values())
    named = None if unit is None or str(unit).lower() == "none" else table.column(unit)
    times = read_times(table, time, time_format, used if named is None else {*used, named})
    if times and not time_format:
        _refuse_serial_days(table, times)
    if unit is None:
        others = set(range(table.width)) - used - set(times.columns if times else ())
        _refuse_unnamed_units(table, sorted(others), times.seconds if times else None)
    codes, names = _units(table, named)
    codes = codes.astype(np.min_scalar_type(MAX_UNITS))  # Small integers sort in linear time.
    cells = _cells(table, system, columns)
    hashes = _hashes(cells[:, : cells.shape[1] - len(system.levels)])
    notes: list[str] = []
    if times:
        order = np.argsort(times.seconds)
        order = order[np.argsort(codes[order], kind="stable")]
        order = _without_repeats(table, order, codes, times.seconds, hashes, times.columns, notes)
        instant, clock = times.seconds[order], times.local[order]
    else:
        order = np.argsort(codes, kind="stable")
        instant = clock = np.arange(len(order)) - np.searchsorted(codes[order], codes[order]) + 0.0
    codes, cells = codes[order].astype(np.int64), cells.take(order, axis=0)
    widths = [len(system.levels), len(system.outside), 1, 1]
    position, outside, action, reward, given = np.split(cells, np.cumsum(widths), axis=1)
    interval, goes_on = _pace(codes, instant)
    following = np.where(goes_on[:, None], np.roll(position, -1, axis=0), np.nan)
    return Rows(
        system,
        names,
        times is not None,
        bool(instant.min() > _YEAR_1980),
        interval,
        absent,
        (*(times.notes if times else ()), *notes),
        codes,
        instant,
        clock,
        position,
        outside,
        action[:, 0],
        reward[:, 0],
        np.where(np.isnan(given), following, given),
        hashes[order],
    )


def _columns(table: Table, system: System) -> tuple[dict[str, int], str | None]:
    needed = [*system.state, *system.outside, "action", "reward"]
    if table.header is None:
        raise InputError(f"{table.path} needs a header that names {', '.join(needed)}")
    lacking = [name for name in system.inputs if table.find(name) is None]
    absent = lacking[0] if len(lacking) == 1 and system.step else None
    columns = table.columns([name for name in needed if name != absent])
    for name in system.state:
        if (found := table.find(f"next_{name}")) is not None and found not in columns.values():
            columns[f"next {name}"] = found
    return columns, absent


def _refuse_serial_days(table: Table, times: Times) -> None:
    """Counted from the wrong year, they would not line up with the times of live decisions."""
    column, days = times.columns[0], times.seconds / DAY
    if holds_numbers(table, column) and _SERIALS[0] < days.min() and days.max() < _SERIALS[1]:
        table.refuse(
            np.isclose(days, table.cells(column)),
            column,
            f"may be a spreadsheet's date. If so, give {option('time_format', 'excel')}, and if it "
            f"counts days, {option('time_format', 'd')}",
        )


def _refuse_unnamed_units(table: Table, others: list[int], seconds: Floats | None) -> None:
    column = table.find("unit")
    if column not in others or table.cells(column).nunique() < 2:
        column = series_column(table, others, seconds)
    if column is not None:
        raise InputError(
            f"{table.path} seems to hold several units, told apart by column "
            f"{table.label(column)}. Give {option('unit', table.name(column))} or, if they are "
            f"one, {option('unit', 'none')}"
        )


def _distinct(table: Table, column: int) -> tuple[Ints, Table]:
    """A code for each row, and the first row with each code, so that a cell is read only once."""
    is_typed = table.dtype(column) != "object"
    cells = table.cells(column) if is_typed else table.text(column)
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    highest = np.maximum.accumulate(codes)
    return codes, table.take(np.searchsorted(highest, np.arange(highest[-1] + 1)))


def _units(table: Table, column: int | None) -> tuple[Ints, tuple[str, ...]]:
    if column is None:
        return np.zeros(len(table), np.int64), ("",)
    codes, firsts = _distinct(table, column)
    if table.layout.separator and holds_numbers(table, column):
        # The devices 007 and 7 are told apart only by their spelling.
        codes, labels = pd.factorize(table.text(column))
    else:
        labels = firsts.text(column)
        if holds_numbers(table, column):
            labels = np.array([each.removesuffix(".0") for each in labels], object)
    names, merged = np.unique(labels, return_inverse=True)
    table.refuse((labels == "")[codes], column, "stands where a unit's name is needed")
    check_limit("the number of units", len(names), MAX_UNITS)
    if len(names) > 1 and not is_numeric(table, column):
        # This refuses names that are almost alike, which would split one unit in two.
        read_labels(firsts, [column], MAX_UNITS)
    return merged[codes], tuple(map(checked_unit, names))


def _cells(table: Table, system: System, columns: dict[str, int]) -> Floats:
    """The positions, the outside readings, the action, the reward and the next positions."""
    readers: list[tuple[str, Callable[[Table, int, Any], Floats], Any]] = [
        *((levels.name, _positions, levels) for levels in system.levels),
        *((name, _numbers, None) for name in system.outside),
        ("action", _places, system.action_levels),
        ("reward", _numbers, None),
        *((f"next {levels.name}", _positions, levels) for levels in system.levels),
    ]
    cells = np.full((len(table), len(readers)), np.nan)
    for index, (name, read, levels) in enumerate(readers):
        if name in columns:
            cells[:, index] = read(table, columns[name], levels)
    return cells


def _numbers(table: Table, column: int, _: None = None) -> Floats:
    if table.dtype(column).kind == "b":
        return table.cells(column).to_numpy(np.float64, na_value=np.nan)
    values = read_numbers(table, column, allow_missing=True)
    table.refuse(np.abs(values) > MAX_MAGNITUDE, column, f"is beyond ±{MAX_MAGNITUDE:g}")
    return values


def _positions(table: Table, column: int, levels: Levels) -> Floats:
    """As `Levels.position`, for a whole column."""
    if levels.is_words or len(levels) == 1:
        return _places(table, column, levels)
    values, grid = _numbers(table, column), np.array(levels.values, np.float64)
    low, high = grid[[0, -1]] + (grid[[0, -1]] - grid[[1, -2]]) / 2
    table.refuse((values < low) | (values > high), column, f"is outside the levels {levels}")
    return np.where(np.isnan(values), np.nan, levels.positions(values.clip(grid[0], grid[-1])))


def _places(table: Table, column: int, levels: Levels) -> Floats:
    codes, firsts = _distinct(table, column)
    labels = firsts.text(column) if levels.is_words else _numbers(firsts, column)
    spellings = {str(each).casefold(): each for each in levels.values}
    places = np.full(len(labels), np.nan)
    for code, label in enumerate(labels.tolist()):
        folded = str(label).casefold()
        if label not in levels.values and len(spellings) == len(levels):
            label = spellings.get(folded, label)
        try:
            places[code] = levels.place(label)
        except InputError:
            if folded not in NO_READING:
                table.refuse(codes == code, column, f"is not one of {levels}")
    return places[codes]


def _hashes(cells: Floats) -> Any:
    # Single precision, so that the same log in another file format hashes alike.
    with np.errstate(over="ignore"):
        singles = cells.astype(np.float32) + np.float32(0)
    singles[np.isnan(singles)] = np.inf
    hashes = np.ones(len(cells), np.uint64)
    for bits in singles.view(np.uint32).T:
        hashes = (hashes ^ hashes >> 32 ^ bits) * _MIXER
    return (hashes >> 32).astype(np.uint32)


def _without_repeats(
    table: Table,
    order: Ints,
    codes: Ints,
    seconds: Floats,
    hashes: Any,
    time_columns: tuple[int, ...],
    notes: list[str],
) -> Ints:
    """A row that was written twice counts once. Different rows at one time cannot be ordered."""
    is_again = np.append(False, (np.diff(seconds[order]) == 0) & (np.diff(codes[order]) == 0))
    if not is_again.any():
        return order
    moment = np.cumsum(~is_again) - 1
    differs = is_again & (hashes[order] != np.roll(hashes[order], 1))
    clashes = np.bincount(moment, differs)[moment] > 0
    if clashes.mean() > _MOST_CLASHING:
        table.take(order).refuse(
            differs,
            time_columns[0],
            f"is also the time of another row. If these are several units, give {option('unit')}. "
            f"If the times are too coarse and the rows are in order, give {option('time', 'none')}",
        )
    if clashes.any():
        notes.append(
            f"Left out {clashes.sum():,} rows that share their unit and time with a different "
            f"row, as at {table.place(int(order[clashes.argmax()]))}."
        )
    return order[~is_again & ~clashes]


def _pace(codes: Ints, instant: Floats) -> tuple[float, Bools]:
    """The usual interval, and whether each row's unit decided next in the row below."""
    is_same_unit = np.diff(codes) == 0
    # The units' times, laid end to end.
    elapsed = np.append(0.0, np.cumsum(np.diff(instant)[is_same_unit]))
    interval = interval_of(elapsed) or 1.0
    goes_on = np.append(is_same_unit, False)
    goes_on[goes_on.copy()] = missed_steps(elapsed, interval) == 0
    return interval, goes_on
