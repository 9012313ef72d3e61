"""The identity of this package's source, for caches that must never outlive it."""

import hashlib
from functools import cache
from pathlib import Path


@cache
def source_digest() -> str:
    package = Path(__file__).parent.parent
    digest = hashlib.sha256()
    for file in sorted(package.rglob("*.py")):
        digest.update(file.relative_to(package).as_posix().encode())
        digest.update(file.read_bytes())
    return digest.hexdigest()
