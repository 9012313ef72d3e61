"""A System's readings, from the columns of a table. `columns` gives those by each number's name."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from driftrl.control.constants import ROUNDING
from driftrl.control.frames import CENSORED
from driftrl.core.arrays import Bools, Floats
from driftrl.core.errors import InputError
from driftrl.io.cells import read_flags, read_numbers
from driftrl.io.spelling import NO_READING
from driftrl.io.table import Table
from driftrl.systems.levels import MAX_MAGNITUDE, Levels
from driftrl.systems.space import SAME, Space
from driftrl.systems.system import System


def names_in(table: Table, space: Space) -> list[str]:
    """A tuple has one column, or one for each of its items."""
    names = list[str]()
    for name, place in space.places.items():
        is_split = (
            isinstance(place, slice)
            and table.find(name) is None
            and table.find(f"{name}[0]") is not None
        )
        names += [each.name for each in space.axes[place]] if is_split else [name]  # type: ignore[union-attr]
    return names


def by_number(columns: dict[str, int], system: System) -> dict[str, int]:
    """The items of a tuple that has one column all get that column."""
    axes = system.state_space.axes + system.action_space.axes
    wholes = {
        prefix + x.name: prefix + x.name.partition("[")[0] for x in axes for prefix in ("", "next ")
    }
    return columns | {item: columns[whole] for item, whole in wholes.items() if whole in columns}


def numbers(table: Table, names: Sequence[str], columns: dict[str, int]) -> Floats:
    found = np.full((len(names), len(table)), np.nan)
    for row, name in zip(found, names, strict=True):
        if name in columns:
            row[:] = _numbers(table, columns[name])
    return found.T


def vectors(table: Table, space: Space, columns: dict[str, int], prefix: str = "") -> Floats:
    found = np.full((space.width, len(table)), np.nan)
    for name, place in space.places.items():
        if isinstance(place, slice) and prefix + name in columns:
            found[place] = _tuples(table, columns[prefix + name], place.stop - place.start)
            continue
        for row in np.atleast_1d(np.arange(space.width)[place]):
            axis = space.axes[row]
            if (column := columns.get(prefix + axis.name)) is not None:
                found[row] = (
                    _words(table, column, axis.levels)
                    if axis.levels and axis.is_words
                    else _numbers(table, column)
                )
    return found.T


def actions(table: Table, system: System, columns: dict[str, int]) -> Floats:
    """Any within the limits. One that is a level but for rounding is that level."""
    found = vectors(table, system.action_space, columns)
    for axis, values in zip(system.action_space.axes, found.T, strict=True):
        levels = (
            np.sort(axis.points())
            if axis.levels
            else np.array([axis.low, axis.high]).clip(-MAX_MAGNITUDE, MAX_MAGNITUDE)
        )
        nearest = levels[np.searchsorted((levels[1:] + levels[:-1]) / 2, values)]
        np.copyto(
            values, nearest, where=np.abs(values - nearest) <= SAME * np.abs(nearest) + ROUNDING
        )
        if axis.name in columns:
            table.refuse(
                (values < axis.low) | (values > axis.high),
                columns[axis.name],
                f"is outside the {axis}",
            )
    return found


def upper_bounds(table: Table, system: System, columns: dict[str, int]) -> Floats:
    """Infinite for each input that is marked as censored, and otherwise NaN."""
    upper = np.full((len(table), len(system.inputs)), np.nan)
    for bounds, name in zip(upper.T, map(CENSORED.format, system.inputs), strict=True):
        if name in columns:
            bounds[read_flags(table, columns[name])] = np.inf
    return upper


def clear_outside(table: Table, space: Space, columns: dict[str, int], states: Floats) -> Bools:
    """Make NaN of states that are beyond their limits. If most are, the column is a wrong one."""
    is_outside = np.zeros(len(states), np.bool_)
    for axis, values in zip(space.axes, states.T, strict=True):
        is_beyond = (values < axis.low - axis.margins()[0]) | (
            values > axis.high + axis.margins()[1]
        )
        if axis.name in columns and is_beyond.mean() > 0.5:
            table.refuse(is_beyond, columns[axis.name], f"is outside the {axis}, as most rows are")
        values[:], is_outside = values.clip(axis.low, axis.high), is_outside | is_beyond
    states[is_outside] = np.nan
    return is_outside


def places(space: Space, values: Floats) -> Floats:
    """Where values are listed, their places in the list."""
    found = values.copy()
    for axis, column in zip(space.axes, found.T, strict=True):
        if axis.levels:
            order = np.argsort(axis.points())
            column[:] = np.interp(column, axis.points()[order], order)
    return found


def _numbers(table: Table, column: int) -> Floats:
    if table.dtype(column).kind == "b":
        return table.cells(column).to_numpy(np.float64, na_value=np.nan)
    values = read_numbers(table, column, allow_missing=True)
    table.refuse(np.abs(values) > MAX_MAGNITUDE, column, f"is beyond ±{MAX_MAGNITUDE:g}")
    return values


def _tuples(table: Table, column: int, size: int) -> Floats:
    """From cells such as (3, 0, 5) or [3 0 5]."""
    text = pd.Series(table.text(column), dtype=object).str.replace(r"np\.\w+", "", regex=True)
    items = text.str.replace(r"[][(),;]", " ", regex=True).str.split(expand=True)
    found = (
        items.reindex(columns=range(size))
        .apply(pd.to_numeric, errors="coerce")
        .to_numpy(np.float64)
    )
    is_wrong = (items.count(axis=1) != size) | ~(np.abs(found) <= MAX_MAGNITUDE).all(axis=1)
    table.refuse(
        (is_wrong & ~text.str.casefold().isin(NO_READING)).to_numpy(),
        column,
        f"is not {size} numbers",
    )
    return found.T


def _words(table: Table, column: int, levels: Levels) -> Floats:
    codes, firsts = table.distinct(column)
    labels, spellings = (
        table.take(firsts).text(column),
        {each.casefold(): each for each in levels.values},
    )
    found = np.full(len(labels), np.nan)
    for code, label in enumerate(labels.tolist()):
        folded = str(label).casefold()
        if label not in levels.values and len(spellings) == len(levels):
            label = spellings.get(folded, label)
        try:
            found[code] = levels.place(label)
        except InputError:
            if folded not in NO_READING:
                table.refuse(codes == code, column, f"is not one of {levels}")
    return found[codes]
