"""Reading a log as operations keep it: any order, several units, gaps and empty cells."""

import numpy as np
import pandas as pd

from driftrl.control.arguments import checked_unit
from driftrl.control.frames import CENSORED
from driftrl.control.logs import columns as logged
from driftrl.control.logs.rows import Rows
from driftrl.control.times import YEAR_1980
from driftrl.control.units import MAX_UNITS
from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.core.errors import InputError
from driftrl.core.limits import check_limit
from driftrl.io.cells import holds_numbers, is_numeric, read_labels
from driftrl.io.receipts import Hashes, hashes_of
from driftrl.io.series import series_column
from driftrl.io.spelling import option
from driftrl.io.table import Source, Table
from driftrl.io.times import Times, read_times
from driftrl.live.timeline import interval_of, missed_steps
from driftrl.systems.system import System

# A few rows share a time when the clocks go back. Many do only if the log is being misread.
_MOST_CLASHING = 0.1


def read_rows(
    system: System,
    source: Source,
    time: str | int | None = None,
    unit: str | int | None = None,
    time_format: str | None = None,
) -> Rows:
    table = Table(source, (*system.state, *system.outside, *system.action_space.names, "reward"))
    columns, absent, notes = _columns(table, system)
    times, codes, names = times_and_units(table, set(columns.values()), time, unit, time_format)
    state, next_state = (
        logged.vectors(table, system.state_space, columns, x) for x in ("", "next ")
    )
    action, outside = (
        logged.actions(table, system, columns),
        logged.numbers(table, system.outside, columns),
    )
    (reward,), upper = (
        logged.numbers(table, ["reward"], columns).T,
        logged.upper_bounds(table, system, columns),
    )
    state_places = logged.places(system.state_space, state)
    action_places = logged.places(system.action_space, action)
    hashes = hashes_of((*state_places.T, *outside.T, *action_places.T, reward), len(table))
    is_outside = logged.clear_outside(table, system.state_space, columns, state)
    logged.clear_outside(table, system.state_space, {}, next_state)
    if times:
        order = np.argsort(times.seconds)
        order = order[np.argsort(codes[order], kind="stable")]
        order = _without_repeats(table, order, codes, times.seconds, hashes, times.columns, notes)
        instant, clock = times.seconds[order], times.local[order]
    else:
        if time is None:
            notes.append(f"Found no times, so the rows were taken in order. See {option('time')}.")
        order = np.argsort(codes, kind="stable")
        instant = clock = np.arange(len(order)) - np.searchsorted(codes[order], codes[order]) + 0.0
    codes, state, next_state = (
        codes[order].astype(np.int64),
        state.take(order, 0),
        next_state.take(order, 0),
    )
    interval, goes_on = _pace(codes, instant)
    following = np.where(goes_on[:, None], np.roll(state, -1, axis=0), np.nan)
    return Rows(
        system,
        names,
        times is not None,
        bool(instant.min() > YEAR_1980),
        getattr(table.cells(times.columns[0]).dtype, "tz", None) if times else None,
        not any(axis.name in columns for axis in system.action_space.axes),
        interval,
        absent,
        (*(times.notes if times else ()), *notes),
        codes,
        instant,
        clock,
        state,
        np.pad(
            outside.take(order, 0),
            [(0, 0), (len(system.known), len(system.settings))],
            constant_values=np.nan,
        ),
        upper.take(order, 0),
        action.take(order, 0),
        np.where(np.isnan(next_state), following, next_state),
        reward[order],
        is_outside[order],
        hashes[order],
    )


def times_and_units(
    table: Table,
    used: set[int],
    time: str | int | None,
    unit: str | int | None,
    time_format: str | None,
) -> tuple[Times | None, Ints, tuple[str, ...]]:
    """Each row's time and the number of its unit, and the units' names."""
    named = None if unit is None or str(unit).lower() == "none" else table.column(unit)
    times = read_times(table, time, time_format, used if named is None else {*used, named})
    if unit is None:
        others = set(range(table.width)) - used - set(times.columns if times else ())
        _refuse_unnamed_units(table, sorted(others), times.seconds if times else None)
    codes, names = _units(table, named)
    # Small integers sort in linear time.
    return times, codes.astype(np.min_scalar_type(len(names))), names


def _columns(table: Table, system: System) -> tuple[dict[str, int], str | None, list[str]]:
    """By the name of each number. A log with no action and no reward is a history."""
    state, action = (logged.names_in(table, x) for x in (system.state_space, system.action_space))
    if table.header is None:
        raise InputError(
            f"{table.path} needs a header that names "
            f"{', '.join([*state, *system.outside, *action, 'reward'])}"
        )
    has_reward, notes = table.find("reward") is not None, []
    is_history = (
        bool(system.outside) and not has_reward and all(table.find(x) is None for x in action)
    )
    lacking = [name for name in system.inputs if table.find(name) is None]
    absent = lacking[0] if len(lacking) == 1 and system.step and not is_history else None
    needed = [name for name in system.outside if name != absent]
    if is_history:
        columns = table.columns(needed, [*action, "reward"])
        columns |= {x: found for x in state if (found := table.find(x)) is not None}
    elif has_reward or not system.step:
        columns = table.columns([*state, *needed, *action, "reward"])
    else:
        columns = table.columns([*state, *needed, *action], ["reward"])
        notes.append(
            "The log has no column 'reward', so the step function was not checked against it."
        )
    optional = {f"next {x}": f"next_{x}" for x in state} | {
        x: x for x in map(CENSORED.format, system.inputs)
    }
    for key, name in optional.items():
        if (found := table.find(name)) is not None and found not in columns.values():
            columns[key] = found
    return logged.by_number(columns, system), absent, notes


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


def _units(table: Table, column: int | None) -> tuple[Ints, tuple[str, ...]]:
    if column is None:
        return np.zeros(len(table), np.int64), ("",)
    codes, rows = table.distinct(column)
    firsts = table.take(rows)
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


def _without_repeats(
    table: Table,
    order: Ints,
    codes: Ints,
    seconds: Floats,
    hashes: Hashes,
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
