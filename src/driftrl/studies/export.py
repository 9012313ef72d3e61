"""A study's runs as a table file."""

import csv
import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from driftrl.core.errors import InputError
from driftrl.io.atomic import atomic_write
from driftrl.io.sheets import as_text, is_parquet, write_parquet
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
    is_parquet(file)  # A wrong name is refused before any work.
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
    if is_parquet(path):
        write_parquet(sheet.to_frame(), path, shown_as)
    else:
        columns = [
            map(as_text, sheet.column(name)) if kind == "string" else sheet.column(name)
            for name, kind in sheet.types.items()
        ]
        with open(path, "w", encoding="utf-8", newline="") as stream:
            writer = csv.writer(stream, lineterminator=os.linesep)
            writer.writerows([sheet.types, *zip(*columns, strict=True)])
