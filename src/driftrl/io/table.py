"""The one reader of users' tables: traces, models and logs. Rows and columns count from 0 here,
and from 1 in messages."""

import os
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from driftrl.core.arrays import Bools, Ints
from driftrl.core.errors import InputError, unknown_name
from driftrl.io.layout import plain_name
from driftrl.io.loading import PARQUET, load, load_frame

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "str | os.PathLike[str] | DataFrame"


class Table:
    """The rows of a file that are not empty, as text. `expected` names help to find the header."""

    def __init__(self, source: Source, expected: Collection[str] = ()):
        if isinstance(source, str | os.PathLike):
            self.path = Path(source)
            self._database, self.layout = load(self.path, expected)
        elif hasattr(source, "reset_index") and hasattr(source, "columns"):
            self.path = Path("the DataFrame")
            self._database, self.layout = load_frame(source)
        else:
            raise InputError(
                f"expected a file's path or a pandas DataFrame, not a {type(source).__name__}"
            )
        self.width = self.layout.width
        self.header = self.layout.header
        self._cells = [f"c{index}" for index in range(self.width)]
        trimmed = ", ".join(
            f"coalesce(nfc_normalize(trim({cell}, ' \t\u00a0')), '') AS {cell}"
            for cell in self._cells
        )
        kept = f"trim(concat({', '.join(self._cells)})) <> ''"
        if self.layout.separator == PARQUET:
            kept = "true"
        elif self.width == 1:
            # CSV writers mark a lone missing value with "", to tell it from an empty line.
            kept = "c0 IS NOT NULL"
        self._database.execute(
            f"CREATE TABLE data AS SELECT rowid AS record, {trimmed} FROM cells WHERE {kept}"
        )
        self.records: Ints = self.select("record")
        """Each row's place among all rows, the empty ones included."""
        if not len(self):
            raise InputError(f"{self.path} has no rows of data")

    def __len__(self) -> int:
        return len(self.records)

    def query(self, sql: str) -> list[NDArray[Any]]:
        """The columns of a query on `data`. No text from a user may be part of `sql`."""
        return [np.asarray(each) for each in self._database.execute(sql).fetchnumpy().values()]

    def select(self, expression: str) -> NDArray[Any]:
        """An SQL expression in c0, c1, ..., for each row in order."""
        return self.query(f"SELECT {expression} FROM data")[0]

    def row(self, row: int) -> list[str]:
        cells = self.query(f"SELECT * EXCLUDE record FROM data WHERE record = {self.records[row]}")
        return [str(cell[0]) for cell in cells]

    def name(self, column: int) -> str:
        return self.header[column] if self.header else ""

    def label(self, column: int) -> str:
        return repr(self.name(column)) if self.name(column) else str(column + 1)

    def place(self, row: int) -> str:
        record = int(self.records[row])
        if self.layout.separator == PARQUET:
            return f"row {record + 1}"
        (breaks,) = self.query(
            f"SELECT coalesce(sum(len(string_split(concat({', '.join(self._cells)}), chr(10))) - 1)"
            f", 0) FROM cells WHERE rowid < {record}"
        )
        return f"line {self.layout.lines_before_data + record + int(breaks[0]) + 1}"

    def refuse(self, wrong: Bools, column: int, complaint: str) -> None:
        """Raise for the first row that is `wrong`. The complaint follows the cell's text."""
        if wrong.any():
            row = int(wrong.argmax())
            cell = self.row(row)[column][:60]
            raise InputError(
                f"{self.path}, {self.place(row)}, column {self.label(column)}: "
                f"{repr(cell) if cell else 'an empty cell'} {complaint}"
            )

    def column(self, key: int | str) -> int:
        """The column with this name, or else with this number, counting from 1."""
        wanted = str(key).strip()
        if isinstance(key, str) and (found := self._named(wanted)) is not None:
            return found
        if wanted.removeprefix("-").isdecimal():
            if 1 <= int(wanted) <= self.width:
                return int(wanted) - 1
            raise InputError(f"{self.path} has columns 1 to {self.width}, and no column {wanted}")
        if self.header is None:
            raise InputError(
                f"{self.path} has no header, so no column {wanted!r}; "
                f"give a number from 1 to {self.width}"
            )
        raise InputError(f"{self.path}: {unknown_name('column', wanted, self.header)}")

    def columns(self, required: Sequence[str], optional: Sequence[str] = ()) -> dict[str, int]:
        """The columns with these names or, with no header, in this order."""
        names = [*required, *optional]
        if self.header is None:
            used = self.width - (not self.select(f"c{self.width - 1} <> ''").any())
            if not len(required) <= used <= len(names):
                raise InputError(
                    f"{self.path} has no header and {used} column(s); expected {', '.join(names)}"
                )
            return {name: column for column, name in enumerate(names[:used])}
        found = {name: column for name in names if (column := self._named(name)) is not None}
        others = [name for column, name in enumerate(self.header) if column not in found.values()]
        for name in names:
            if name in found:
                continue
            spellings = [plain_name(name), *name.split("_")]
            for other in others:
                if get_close_matches(plain_name(other), spellings, cutoff=0.75):
                    raise InputError(
                        f"{self.path}: unknown column {other!r}. Did you mean {name!r}? "
                        "Rename or remove it"
                    )
            if name in required:
                raise InputError(
                    f"{self.path} has no column {name!r}. It needs {', '.join(required)}, "
                    f"and line {self.layout.title_lines + 1} has {list(self.header[:30])}"
                )
        return found

    def _named(self, name: str) -> int | None:
        header = list(enumerate(self.header or ()))
        matches = [column for column, each in header if each == name] or [
            column for column, each in header if plain_name(each) == plain_name(name)
        ]
        if len(matches) > 1:
            numbers = " and ".join(str(column + 1) for column in matches)
            raise InputError(f"{self.path}: columns {numbers} are each called {name!r}; rename one")
        return matches[0] if matches else None
