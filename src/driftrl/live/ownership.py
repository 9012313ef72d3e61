"""Which files a learner may replace without losing anything that is not its own."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from driftrl.core.errors import InputError
from driftrl.io.atomic import atomic_write


@dataclass
class Ownership:
    """The checksum of each file as its owner last loaded or saved it.

    `checksum_of` gives the checksum of a file of the owner's `kind`, and None for any other file.
    """

    kind: str
    checksum_of: Callable[[str | os.PathLike[str]], str | None]
    _checksums: dict[str, str] = field(default_factory=dict)

    def record(self, path: str | os.PathLike[str], checksum: str) -> None:
        self._checksums[os.path.realpath(path)] = checksum

    @contextmanager
    def replacing(
        self, path: str | os.PathLike[str], checksum: str, overwrite: bool
    ) -> Iterator[Path]:
        """As `atomic_write`, for contents with this checksum. No writer can follow the check."""
        with atomic_write(path) as temporary:
            if not overwrite:
                self._check(path, checksum)
            yield temporary
        self.record(path, checksum)

    def _check(self, path: str | os.PathLike[str], checksum: str) -> None:
        if is_vacant(path):
            return
        found = self.checksum_of(path)
        if found == checksum or found in self._checksums.values():
            return
        if found is None:
            problem = f"exists and is not a driftrl {self.kind} file"
        elif os.path.realpath(path) in self._checksums:
            problem = f"was changed by someone else since this {self.kind} last loaded or saved it"
        else:
            problem = f"holds the learning of another {self.kind}, which you can load and continue"
        raise InputError(
            f"{path} {problem}. Save under another name, or replace it with overwrite=True "
            "(--overwrite)"
        )


def is_vacant(path: str | os.PathLike[str]) -> bool:
    return not os.path.exists(path) or not os.path.getsize(path)
