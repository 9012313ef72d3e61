"""Digests of values, of files and of this installation."""

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

from driftrl.core.source import SOURCES


def digest_of(*content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_on_disk(file: str | os.PathLike[str]) -> str | None:
    """None unless it is a file that can be read."""
    if os.path.isfile(file):
        with suppress(OSError), open(file, "rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    return None


@cache
def library_versions() -> dict[str, str]:
    """Of the libraries that can change a result."""
    return {name: version(name) for name in ("NumPy", "Numba", "SciPy")}


def installation_digest() -> str:
    """Of every byte of the source. Where it matches, the engine's slower digest must match too."""
    source = b"".join(name.encode() + SOURCES[name] for name in sorted(SOURCES))
    return digest_of(file_digest(source), library_versions())
