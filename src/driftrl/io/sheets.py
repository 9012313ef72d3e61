"""Writing a table that people will open, as CSV or Parquet."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from driftrl.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def is_parquet(file: str | os.PathLike[str]) -> bool:
    """Otherwise it is CSV, since any other name is refused."""
    if (suffix := Path(file).suffix.lower()) not in (".csv", ".parquet"):
        raise InputError(f"cannot export to {file}: the name must end in .csv or .parquet")
    return suffix == ".parquet"


def write_parquet(frame: "pd.DataFrame", path: Path, shown_as: str | os.PathLike[str]) -> None:
    import duckdb

    try:
        duckdb.connect().from_df(frame).write_parquet(str(path.absolute()))
    except duckdb.IOException as error:
        raise OSError(f"cannot write {shown_as}: {error}") from None


@lru_cache(typed=True)
def as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return re.sub(r"^(\s*[=+\-@]|[\t\r])", r"'\1", cell) if isinstance(cell, str) else cell
