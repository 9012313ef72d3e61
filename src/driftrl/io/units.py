"""A trace's values with their unit. Data rates become Mbit/s, and W beside kW become W."""

import re

import numpy as np
import pandas as pd

from driftrl.core.arrays import Floats
from driftrl.io.cells import holds_numbers, is_numeric, read_numbers, sample_of
from driftrl.io.spelling import DATA_RATE, UNIT, plain_name
from driftrl.io.table import Table

_DATA_RATE = re.compile(DATA_RATE)
_QUANTITY = re.compile(
    r"(?P<sign>[$€£])?\s?(?P<number>[-+−]?[\d.,\s]*\d([eE][-+]?\d+)?)\s*(?P<unit>.*)"
)
_DEBT = re.compile(r"^(?:-([$€£])|\(([$€£])|([$€£])\s*\()([\d.,]+)\)?$")
_PREFIXED = re.compile(r"([nuµmkKMG]i?)?(s|B|W|Wh|Hz|V|A|VA)")
_POWERS = {"n": -3, "u": -2, "µ": -2, "m": -1, "": 0, "k": 1, "K": 1, "M": 2, "G": 3}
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
    codes, units = np.zeros(len(table), np.int64), [""]
    if holds_quantities(table, column):
        text = table.text(column)
        numbers, spelt = np.array([_split(cell) for cell in text], object).T
        values = read_numbers(
            table, column, allow_missing=True, text=np.where(numbers, numbers, text)
        )
        codes, units = pd.factorize(spelt)[0], list(dict.fromkeys(spelt))
    else:
        values = read_numbers(table, column, allow_missing=True)
        if unit_column is not None:
            column, spelt = unit_column, table.text(unit_column)
            codes, units = pd.factorize(spelt)[0], list(dict.fromkeys(spelt))
    units, present = [each or usual for each in units], ~np.isnan(values)
    if not any(units):
        return values, None
    used = [units[code] for code in np.flatnonzero(np.bincount(codes, present)) if units[code]]
    if not used:
        return values, None
    kinds, sizes = zip(*map(_measure, units), strict=True)
    kind = _measure(used[0])[0]
    alike = [each for each in used if _measure(each)[0] == kind]
    target = usual if _measure(usual)[0] == kind else min(alike, key=_measure)
    target = "Mbit/s" if kind == "bit/s" else target
    complaint = f"cannot be converted to {target!r}, and mixed units cannot be compared"
    table.refuse(present & (np.array(kinds) != kind)[codes], column, f"{complaint}. Use one unit")
    ratios = (_measure(target)[1] / np.array(sizes))[codes]
    if converted := np.count_nonzero(present & (ratios != 1)):
        notes.append(f"converted {converted:,} sample(s) to {target}")
    return values / ratios, target


def _split(cell: str) -> tuple[str, str]:
    """A cell's number and its unit, if it has them."""
    match = _QUANTITY.fullmatch(_DEBT.sub(r"\1\2\3-\4", cell))
    if not match or (match["unit"] and not UNIT.fullmatch(match["unit"])):
        return "", ""
    return match["number"], match["unit"] or match["sign"] or ""


def _unit_in_header(table: Table, column: int) -> str:
    if table.layout.units and table.layout.units[column]:
        return table.layout.units[column]
    if rate := _RATE_IN_NAME.search(table.name(column)):
        return rate[1]
    bracketed = _NAME_END.search(table.name(column))
    return bracketed[1] if bracketed and UNIT.fullmatch(bracketed[1]) else ""


def _measure(unit: str) -> tuple[str, float]:
    """The unit without its prefix, and how many of those it is."""
    size = 1.0
    if match := _DATA_RATE.fullmatch(unit):
        prefix, counted = match.groups("")
        # MBps is bytes, but capitals throughout say nothing.
        is_bytes = counted.lower().startswith("by") or (counted == "B" and not unit.isupper())
        prefix, unit, size = prefix.capitalize(), "bit/s", 8 if is_bytes else 1
    elif match := _PREFIXED.fullmatch(unit):
        prefix, unit = match.groups("")
    else:
        return unit, size
    return unit, size * (1024.0 if prefix.endswith("i") else 1000.0) ** _POWERS[prefix[:1]]
