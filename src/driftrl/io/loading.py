"""Load a text or Parquet file into DuckDB as the table `cells`, of text columns c0, c1, ...

DuckDB sees only a private copy with a fixed name, so a user's path is never a glob or a URL.
"""

import csv
import gzip
import re
import shutil
import zlib
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_ENTRIES, check_limit
from driftrl.io.layout import HEAD_LINES, Layout, find_layout

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation
    from pandas import DataFrame

MAX_CHARACTERS = 1_000_000_000
MAX_COLUMNS = 10_000
PARQUET = ""
"""The separator of a table that has none."""

_OFFLINE_AND_IN_MEMORY = {
    "autoinstall_known_extensions": "false",
    "autoload_known_extensions": "false",
    "temp_directory": "",
}


def load(path: Path, expected: Collection[str]) -> tuple["DuckDBPyConnection", Layout]:
    import duckdb

    database = _connect()
    try:
        with TemporaryDirectory() as folder:
            copy = Path(folder) / "table"
            if path.suffix.lower() in (".parquet", ".pq"):
                shutil.copyfile(path, copy)
                source = database.read_parquet(str(copy), hive_partitioning=False)
                return database, _load_columns(source)
            return database, _load_text(database, _read_text(path), copy, expected)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as 'CSV UTF-8'") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except (EOFError, zlib.error, csv.Error, duckdb.Error) as error:
        reason = str(error).partition("\n")[0].replace(str(copy), path.name)
        raise InputError(f"{path} is truncated, damaged or not a table ({reason})") from None


def load_frame(frame: "DataFrame") -> tuple["DuckDBPyConnection", Layout]:
    """A named index counts as a column."""
    import duckdb

    database = _connect()
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    try:
        return database, _load_columns(database.from_df(frame.reset_index(levels)))
    except duckdb.Error as error:
        raise InputError(f"cannot read the DataFrame: {error}") from None


def _connect() -> "DuckDBPyConnection":
    import duckdb

    database = duckdb.connect(config={**_OFFLINE_AND_IN_MEMORY})
    database.execute("SET enable_progress_bar = false")
    return database


def _read_text(path: Path) -> str:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rt", encoding="utf-8-sig") as file:
        text: str = file.read(MAX_CHARACTERS + 1)
    check_limit("its length in characters", len(text), MAX_CHARACTERS, "save it as Parquet")
    return text


def _load_columns(source: "DuckDBPyRelation") -> Layout:
    n_rows, width = source.shape
    check_limit("the number of cells", n_rows * width, MAX_ENTRIES)
    as_text = ", ".join(f"#{index + 1}::VARCHAR AS c{index}" for index in range(width))
    source.project(as_text).create("cells")
    return Layout(PARQUET, width, tuple(source.columns), 0, 0)


def _load_text(
    database: "DuckDBPyConnection", text: str, copy: Path, expected: Collection[str]
) -> Layout:
    import duckdb

    layout = find_layout(text.split("\n", HEAD_LINES)[:HEAD_LINES], expected)
    check_limit("the number of columns", layout.width, MAX_COLUMNS)
    separator = layout.separator
    body = "\n" + "".join(text.split("\n", layout.lines_before_data)[layout.lines_before_data :])
    body += "\n"
    if separator == " ":
        body = re.sub(r"[ \t]+", " ", body).replace("\n ", "\n").replace(" \n", "\n")
    # Empty lines become empty rows, which DuckDB keeps, so a row's number gives its line.
    empty_line = rf"\n[ \t{re.escape(separator)}]*(?=\n)"
    body = re.sub(empty_line, "\n" + separator * (layout.width - 1), body)
    copy.write_text(body[1:], encoding="utf-8", newline="")
    try:
        database.read_csv(
            str(copy),
            auto_detect=False,
            header=False,
            sep=separator,
            quotechar='"',
            escapechar='"',
            allow_quoted_nulls=False,
            hive_partitioning=False,
            columns={f"c{index}": "VARCHAR" for index in range(layout.width)},
        ).create("cells")
    except duckdb.InvalidInputException:
        _name_malformed_row(copy, layout)
        raise
    return layout


def _name_malformed_row(copy: Path, layout: Layout) -> None:
    with copy.open(encoding="utf-8", newline="") as file:
        reader = csv.reader(file, delimiter=layout.separator, strict=True)
        line = layout.lines_before_data + 1
        try:
            for cells in reader:
                if 0 < len(cells) < layout.width or any(cells[layout.width :]):
                    raise InputError(
                        f"line {line} has {len(cells)} cell(s) where the table has "
                        f"{layout.width}: {layout.separator.join(cells)[:60]!r}. Mend or remove "
                        "it; a value that holds the separator needs quotes"
                    )
                line = layout.lines_before_data + reader.line_num + 1
        except csv.Error:
            raise InputError(f"line {line} has an unmatched quote") from None
