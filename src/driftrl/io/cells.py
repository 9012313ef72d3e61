"""Turn a table's text into numbers and labels, a whole column at a time."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.io.layout import MISSING
from driftrl.io.table import Table

_SPACES = " \u00a0\u202f’"
# Terminal colours, control characters and zero-width ones.
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x1f\x7f\u200b\u2060\ufeff]")


def is_missing(table: Table, column: int) -> Bools:
    return table.select(f"lower(c{column}) IN {MISSING}")


def is_numeric(table: Table, column: int) -> bool:
    """Whether at least half of the column's values are numbers, in either convention."""
    numeric = np.count_nonzero(_fits(table, column, ".") | _fits(table, column, ","))
    return bool(numeric and 2 * numeric >= np.count_nonzero(~is_missing(table, column)))


def read_numbers(table: Table, column: int, *, allow_missing: bool = False) -> Floats:
    """Finite numbers, with NaN for missing ones where those are allowed."""
    values = _cast(table, f"c{column}")
    missing = is_missing(table, column)
    # Where semicolons separate the cells, 1.234 may well be over a thousand.
    if table.layout.separator == ";" or (np.isnan(values) & ~missing).any():
        mark = _decimal_mark(table, column)
        bare = f"translate(c{column}, '−{mark}{_grouping(mark)}', '-.')"
        values = np.where(_fits(table, column, mark), _cast(table, bare), np.nan)
    table.refuse(~np.isfinite(values) & ~missing, column, "is not a finite number")
    if not allow_missing:
        table.refuse(missing, column, "stands where a number is needed")
    return values


def read_whole_numbers(table: Table, column: int, most: int) -> Ints:
    values = read_numbers(table, column)
    wrong = (values < 0) | (values > most) | (values != np.floor(values))
    table.refuse(wrong, column, f"is not a whole number from 0 to {most:,}")
    return values.astype(np.int64)


def read_labels(
    table: Table, columns: Sequence[int], limit: int
) -> tuple[list[Ints], tuple[str, ...] | None]:
    """Number the labels that `columns` share, and return each column's numbers and the names.

    Whole numbers, which must be below `limit`, stay as they are and have no names. If any label
    is a word then all are, numbered by first appearance: row by row, in the order of `columns`.
    """
    for column in columns:
        table.refuse(table.select(f"c{column} = ''"), column, "stands where a label is needed")
    appearances = " UNION ALL ".join(
        f"SELECT c{column} AS name, min(record) * {len(columns)} + {order} AS place "
        "FROM data GROUP BY name"
        for order, column in enumerate(columns)
    )
    table.query(
        "CREATE OR REPLACE TABLE labels AS SELECT name, row_number() OVER (ORDER BY min(place)) - 1"
        f" AS number FROM ({appearances}) GROUP BY name"
    )
    names, is_word = table.query(
        f"SELECT name, NOT ({_matches('name', '.')} OR {_matches('name', ',')} "
        "OR lower(name) IN ('nan', 'na', 'n/a', 'null', 'inf', 'infinity') OR name LIKE '#%') "
        "FROM labels ORDER BY number"
    )
    if not is_word.any():
        return [read_whole_numbers(table, column, limit - 1) for column in columns], None
    numbered = [
        table.query(f"SELECT number FROM data JOIN labels ON c{column} = name ORDER BY record")[0]
        for column in columns
    ]
    for column, numbers in zip(columns, numbered, strict=True):
        table.refuse(numbers >= limit, column, f"is one label more than the limit of {limit:,}")
    _refuse_lookalikes(table, columns, numbered, tuple(names))
    return numbered, tuple(names)


def _refuse_lookalikes(
    table: Table, columns: Sequence[int], numbered: list[Ints], names: tuple[str, ...]
) -> None:
    spellings: dict[str, str] = {}
    for number, name in enumerate(names):
        plain = unicodedata.normalize("NFKC", _INVISIBLE.sub("", name)).casefold().rstrip(".")
        # Single letters such as s and S are distinct symbols.
        first = spellings.setdefault(plain if len(name) > 1 else name, name)
        if first != name:
            complaint = f"is almost the label {first!r}; spell them alike, or clearly apart"
            for column, numbers in zip(columns, numbered, strict=True):
                table.refuse(numbers == number, column, complaint)


def _cast(table: Table, expression: str) -> Floats:
    return table.select(f"coalesce(try_cast({expression} AS DOUBLE), 'nan'::DOUBLE)")


def _grouping(mark: str) -> str:
    return _SPACES + ("," if mark == "." else ".")


def _matches(expression: str, mark: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}([{_grouping(mark)}]\d{{3}})+"
    number = rf"[-+−]?(({whole})([{mark}]\d*)?|[{mark}]\d+)([eE][-+]?\d+)?"
    return f"regexp_full_match({expression}, '{number}')"


def _fits(table: Table, column: int, mark: str) -> Bools:
    return table.select(_matches(f"c{column}", mark))


def _decimal_mark(table: Table, column: int) -> str:
    """The mark that the column's unambiguous numbers use or, failing those, the table's."""
    for witnesses in ([column], range(table.width)):
        votes = np.concatenate(
            [
                _fits(table, each, ".").astype(np.int8) - _fits(table, each, ",")
                for each in witnesses
            ]
        )
        if votes.any():
            return "." if votes.sum() >= 0 else ","
        marked = table.select(f"regexp_matches(c{column}, '[.,]')") & _fits(table, column, ".")
        if not marked.any():
            return "."
    table.refuse(
        marked,
        column,
        "is ambiguous: its mark may set off decimals or thousands. Remove thousands separators, "
        "or give one value a fourth decimal",
    )
    return "."
