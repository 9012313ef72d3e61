"""Finding out, before a long run, that its results could not be written."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from driftrl.core.errors import InputError


def check_writable(folder: Path, names: Iterable[str] = ()) -> None:
    """Refuse a folder that cannot be made or cannot take these files. Nothing is left behind."""
    try:
        nearest = next(each for each in (folder, *folder.absolute().parents) if _is_there(each))
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    for name in names:
        if os.path.exists(folder / name) and not (folder / name).is_file():
            raise InputError(f"cannot write {folder / name}: it is not a regular file")


def _is_there(path: Path) -> bool:
    """Unlike `Path.exists`, this raises where the path could never be made."""
    try:
        path.lstat()
    except FileNotFoundError:
        return False
    return True
