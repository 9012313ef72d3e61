"""Telling our own outputs from files that a user made or edited, which must survive."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from driftrl.studies.digests import digest_on_disk


def is_replaceable(path: Path, *our_digests: str | None) -> bool:
    """Whether nothing is there but an empty file, or bytes that we wrote or are about to."""
    if not path.is_file():
        return not os.path.lexists(path)
    return not path.stat().st_size or digest_on_disk(path) in set(our_digests) - {None}


def numbered(stem: str, suffix: str = "") -> Iterator[str]:
    """The name itself, then stem-2, stem-3 and so on."""
    yield stem + suffix
    yield from (f"{stem}-{number}{suffix}" for number in count(2))
