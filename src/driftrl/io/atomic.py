"""Replace a file so that a reader, or a crash, meets either all of the old or all of the new."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from driftrl.core.errors import InputError


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty sibling of `path`, with the same suffix, that replaces it on success."""
    target = Path(os.path.realpath(path))
    if os.path.exists(target) and not target.is_file():
        raise InputError(f"cannot write {path}: it is not a regular file")
    temporary = target.with_name(f".{secrets.token_hex(8)}.tmp{Path(path).suffix}")
    try:
        # A private file's new contents stay private while they are being written.
        mode = target.stat().st_mode & 0o666 | 0o600 if target.exists() else 0o666
        temporary.touch(mode, exist_ok=False)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    try:
        yield temporary
        _sync(temporary, os.O_RDWR)
        with suppress(FileNotFoundError):
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
    # Windows and some network file systems cannot sync a directory.
    with suppress(OSError):
        _sync(target.parent, os.O_RDONLY)


def _sync(path: Path, flags: int) -> None:
    descriptor = os.open(path, flags)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
