"""A study's runs as a table file."""

import os
import sqlite3
from contextlib import suppress
from pathlib import Path

from driftrl.core.errors import InputError
from driftrl.io.atomic import atomic_write
from driftrl.studies.inputs import digest_on_disk
from driftrl.studies.ownership import is_replaceable
from driftrl.studies.results import StudyResults
from driftrl.studies.store import open_store


def export(results: StudyResults, file: str | os.PathLike[str], overwrite: bool = False) -> None:
    """Write a row per run, as CSV or Parquet according to the suffix."""
    if Path(file).suffix.lower() not in (".csv", ".parquet"):
        raise InputError(f"cannot export to {file}: the name must end in .csv or .parquet")
    target = os.path.realpath(file)
    if target in map(os.path.realpath, results.manifest.inputs):
        raise InputError(f"{file} is an input of this study, and would be overwritten")
    with open_store(results.folder) as store:
        earlier = store.outputs().get(target)
    with atomic_write(file) as temporary:
        _write_table(results, temporary, file)
        digest = digest_on_disk(temporary)
        if not (overwrite or is_replaceable(Path(target), earlier, digest)):
            raise InputError(
                f"{file} exists, and is not an untouched export from {results.folder}. "
                "Choose another name, or pass --overwrite"
            )
    # A store that is read-only can still be exported.
    with open_store(results.folder) as store, suppress(sqlite3.OperationalError):
        store.record_output(target, digest)


def _write_table(results: StudyResults, path: Path, shown_as: str | os.PathLike[str]) -> None:
    frame = results.to_frame()
    if path.suffix.lower() == ".parquet":
        import duckdb

        try:
            duckdb.connect().from_df(frame).write_parquet(str(path.absolute()))
        except duckdb.IOException as error:
            raise OSError(f"cannot write {shown_as}: {error}") from None
    else:
        # A spreadsheet would run text that starts like a formula.
        for name in frame.columns[frame.dtypes == "string"]:
            frame[name] = frame[name].str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
        frame.to_csv(path, index=False)
