"""A study's runs as a table file."""

import csv
import os
import re
import sqlite3
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from driftrl.core.errors import InputError
from driftrl.io.atomic import atomic_write
from driftrl.studies.digests import digest_on_disk
from driftrl.studies.ownership import is_replaceable
from driftrl.studies.results import StudyResults
from driftrl.studies.store import open_store
from driftrl.studies.tabulating import Sheet


def export(
    results: StudyResults,
    file: str | os.PathLike[str],
    overwrite: bool = False,
    tuning: bool = False,
) -> None:
    """Write a row per reported run, or per tuning run, as CSV or Parquet by the suffix."""
    if Path(file).suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"cannot export to {file}: the name must end in .csv or .parquet")
    target = os.path.realpath(file)
    if target in map(os.path.realpath, results.manifest.inputs):
        raise InputError(f"{file} is an input of this study, and would be overwritten")
    with open_store(results.folder) as store:
        earlier = store.outputs().get(target)
    with atomic_write(file) as temporary:
        _write_table(results.tuning_sheet() if tuning else results.run_sheet(), temporary, file)
        digest = digest_on_disk(temporary)
        if not (overwrite or is_replaceable(Path(target), earlier, digest)):
            raise InputError(
                f"{file} exists, and is not an untouched export from {results.folder}. "
                "Choose another name, or pass --overwrite"
            )
    # A store that is read-only can still be exported.
    with open_store(results.folder) as store, suppress(sqlite3.OperationalError):
        store.record_output(target, digest)


def _write_table(sheet: Sheet, path: Path, shown_as: str | os.PathLike[str]) -> None:
    if path.suffix.lower() == ".parquet":
        import duckdb

        try:
            duckdb.connect().from_df(sheet.to_frame()).write_parquet(str(path.absolute()))
        except duckdb.IOException as error:
            raise OSError(f"cannot write {shown_as}: {error}") from None
    else:
        columns = [
            map(_as_text, sheet.column(name)) if kind == "string" else sheet.column(name)
            for name, kind in sheet.types.items()
        ]
        with open(path, "w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, lineterminator=os.linesep)
            writer.writerows([sheet.types, *zip(*columns, strict=True)])


@lru_cache(typed=True)
def _as_text(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    return re.sub(r"^(\s*[=+\-@]|[\t\r])", r"'\1", cell) if isinstance(cell, str) else cell
