"""A study's runs as a table file."""

import os
from pathlib import Path

from driftrl.core.errors import InputError
from driftrl.io.atomic import atomic_write
from driftrl.studies.results import StudyResults


def export(results: StudyResults, file: str | os.PathLike[str]) -> None:
    """Write a row per run, as CSV or Parquet according to the suffix."""
    suffix = Path(file).suffix.lower()
    if suffix not in (".csv", ".parquet"):
        raise InputError(f"cannot export to {file}: the name must end in .csv or .parquet")
    if os.path.realpath(file) in map(os.path.realpath, results.manifest.inputs):
        raise InputError(f"{file} is an input of this study, and would be overwritten")
    frame = results.to_frame()
    with atomic_write(file) as temporary:
        if suffix == ".parquet":
            import duckdb

            try:
                duckdb.connect().from_df(frame).write_parquet(str(temporary.absolute()))
            except duckdb.IOException as error:
                raise OSError(f"cannot write {file}: {error}") from None
        else:
            # A spreadsheet would run text that starts like a formula.
            for name in frame.columns[frame.dtypes == "string"]:
                frame[name] = frame[name].str.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
            frame.to_csv(temporary, index=False)
