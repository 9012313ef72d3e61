"""The unit column beside a trace's values. Bit rates are converted to Mbit/s."""

import re

import numpy as np

from driftrl.core.arrays import Floats
from driftrl.io.cells import is_numeric
from driftrl.io.layout import plain_name
from driftrl.io.table import Table

_BIT_RATE = re.compile(r"([kKmMgG]?)(?:(?i:bits?)|b)(?i:/s|/sec|ps)")
_PER_MEGABIT = {"": 1e6, "k": 1e3, "m": 1.0, "g": 1e-3}
_OTHER_UNIT = re.compile(r"[kKmMGµun]?i?(s|B|W|Wh|Hz|[Bb]ytes)|\w+/(s|sec|min|h)")


def find_unit_column(table: Table, column: int, times: tuple[int, ...]) -> int | None:
    """A text column that is named as units, holds known ones or, unnamed, follows the values."""
    own_name = plain_name(table.name(column))
    for each in sorted(range(table.width), key=lambda each: abs(each - column - 0.5)):
        name = plain_name(table.name(each))
        is_named = re.fullmatch(f"({own_name})?units?", name) is not None
        if each in (column, *times) or not (is_named or abs(each - column) == 1):
            continue
        cells = set(table.select(f"c{each}")) - {""}
        if not cells or is_numeric(table, each):
            continue
        follows_another = each == column - 1 and each > 0 and each - 1 not in times
        if follows_another and column + 1 < table.width and not is_numeric(table, column + 1):
            continue
        is_known = any(_BIT_RATE.fullmatch(cell) or _OTHER_UNIT.fullmatch(cell) for cell in cells)
        if is_named or is_known or (table.header is None and each == column + 1):
            return each
    return None


def convert(table: Table, column: int, values: Floats, notes: list[str]) -> tuple[Floats, str]:
    """`values` in one unit, and that unit, given the `column` of units."""
    present = ~np.isnan(values)
    cells = table.select(f"c{column}")
    units = list(dict.fromkeys(cells[present]))
    rates = {unit: match for unit in units if (match := _BIT_RATE.fullmatch(unit))}
    if len(rates) < len(units):
        known = list(rates) or units[:1]
        table.refuse(
            present & ~np.isin(cells, known),
            column,
            f"cannot be converted to {known[0]!r}, and mixed units cannot be compared. Use one "
            "unit or, if this column holds no units, name it in a header",
        )
        return values, units[0]
    divisor = np.ones(len(values))
    for unit, match in rates.items():
        divisor[cells == unit] = _PER_MEGABIT[match[1].lower()]
    if converted := np.count_nonzero(present & (divisor != 1)):
        notes.append(f"converted {converted:,} sample(s) to Mbit/s")
    return values / divisor, "Mbit/s"
