"""A trace's values with their unit. Data rates are converted to Mbit/s."""

import re

import numpy as np

from driftrl.core.arrays import Floats
from driftrl.io.cells import holds_numbers, is_numeric, read_numbers, sample_of
from driftrl.io.spelling import DATA_RATE, NO_READING, UNIT, plain_name
from driftrl.io.table import Table, Texts

_DATA_RATE = re.compile(DATA_RATE)
_QUANTITY = re.compile(
    r"(?P<sign>[$€£])?\s?(?P<number>[-+−]?[\d.,\s]*\d([eE][-+]?\d+)?)\s*(?P<unit>.*)"
)
_NAME_END = re.compile(r"[\[(]\s*([^\[\]()]+?)\s*[\])]$")
_RATE_IN_NAME = re.compile(rf"(?:^|[\W_]|(?<=[a-z])(?=[KMG]))({DATA_RATE})(?![A-Za-z])")


def holds_quantities(table: Table, column: int) -> bool:
    """Whether at least half of the cells are numbers, and some have a unit, as in ``900 kb/s``."""
    if holds_numbers(table, column):
        return False
    cells = sample_of(table, column)
    units = [unit for number, unit in map(_split, cells) if number]
    return any(units) and 2 * len(units) >= len(cells)


def find_unit_column(table: Table, column: int, times: tuple[int, ...]) -> int | None:
    """A text column that is named as units, or is beside the values and holds known ones."""
    own_name = plain_name(table.name(column))
    for each in sorted(range(table.width), key=lambda each: abs(each - column - 0.5)):
        name = plain_name(table.name(each))
        is_named = re.fullmatch(f"({own_name})?units?(ofmeasure(ment)?)?", name) is not None
        if each in (column, *times) or not (is_named or abs(each - column) == 1):
            continue
        if is_numeric(table, each) or not (cells := set(sample_of(table, each))):
            continue
        follows_another = each == column - 1 and each > 0 and each - 1 not in times
        if follows_another and column + 1 < table.width and not is_numeric(table, column + 1):
            continue
        # A single letter is as likely to be a label.
        if is_named or any(len(cell) > 1 and UNIT.fullmatch(cell) for cell in cells):
            return each
    return None


def read_values(
    table: Table, column: int, unit_column: int | None, unit: str | None, notes: list[str]
) -> tuple[Floats, str | None]:
    """Numbers in one unit, or NaN. A row's own unit outranks `unit`, which outranks the header."""
    usual = unit or _unit_in_header(table, column)
    if holds_quantities(table, column):
        text = table.text(column)
        numbers, units = np.array([_split(cell) for cell in text], object).T
        values = read_numbers(
            table, column, allow_missing=True, text=np.where(numbers, numbers, text)
        )
    else:
        values = read_numbers(table, column, allow_missing=True)
        if unit_column is None:
            if usual and (size := _bits_per_second(usual)):
                return _in_megabits(values, np.full(len(values), size), notes), "Mbit/s"
            return values, usual
        column, units = unit_column, table.text(unit_column)
    return _convert(table, column, values, np.where(units == "", usual or "", units), notes)


def _split(cell: str) -> tuple[str, str]:
    """A cell's number and its unit, if it has them."""
    match = _QUANTITY.fullmatch(cell)
    if not match or (match["unit"] and not UNIT.fullmatch(match["unit"])):
        return "", ""
    return match["number"], match["unit"] or match["sign"] or ""


def _unit_in_header(table: Table, column: int) -> str | None:
    stated = table.layout.units[column].strip("[]()") if table.layout.units else ""
    if stated not in NO_READING:
        return stated
    if rate := _RATE_IN_NAME.search(table.name(column)):
        return rate[1]
    bracketed = _NAME_END.search(table.name(column))
    return bracketed[1] if bracketed and UNIT.fullmatch(bracketed[1]) else None


def _bits_per_second(unit: str) -> float | None:
    if not (match := _DATA_RATE.fullmatch(unit)):
        return None
    prefix, counted = match.groups("")
    # MBps is bytes, but capitals throughout say nothing.
    is_bytes = counted.lower().startswith("by") or (counted == "B" and not unit.isupper())
    base = 1024 if prefix.endswith("i") else 1000
    return float((8 if is_bytes else 1) * base ** " kmg".index(prefix[:1].lower() or " "))


def _in_megabits(values: Floats, sizes: Floats, notes: list[str]) -> Floats:
    if converted := np.count_nonzero(~np.isnan(values) & (sizes != 1e6)):
        notes.append(f"converted {converted:,} sample(s) to Mbit/s")
    return np.asarray(values / (1e6 / sizes))


def _convert(
    table: Table, column: int, values: Floats, units: Texts, notes: list[str]
) -> tuple[Floats, str | None]:
    present = ~np.isnan(values)
    sizes = {unit: _bits_per_second(unit) for unit in dict.fromkeys(units[present])}
    rates = {unit: size for unit, size in sizes.items() if size}
    known = list(rates) or [unit for unit in sizes if unit][:1]
    if not known:
        return values, None
    table.refuse(
        present & ~np.isin(units, known),
        column,
        f"cannot be converted to {known[0]!r}, and mixed units cannot be compared. Use one unit",
    )
    if not rates:
        return values, known[0]
    return _in_megabits(values, np.array([rates.get(unit, 1e6) for unit in units]), notes), "Mbit/s"
