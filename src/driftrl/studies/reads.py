"""The files that users' code reads as it runs, which no key could cover in advance."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.util import source_from_cache
from pathlib import Path
from typing import Any

from driftrl.evaluation.run import Run
from driftrl.studies.digests import digest_on_disk

_COMPILE_CACHE = ".nbi", ".nbc"


@dataclass(frozen=True, eq=False)
class RunOnFiles(Run):
    """A run of users' code, with the digest of each file that it may rest on."""

    files: dict[str, str] = field(default_factory=dict, repr=False)


def watch_reads(keyed_files: Iterable[str]) -> dict[str, str]:
    """Digests by file name, which grow for as long as this process lives.

    They are never cleared, because a module may read a file once and use it in many runs.
    """
    digests: dict[str, str] = {}
    seen = set(map(os.path.abspath, keyed_files))
    libraries = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
    ignored = *libraries, str(Path(__file__).parents[1]), "/proc", "/sys"

    def hear(event: str, details: tuple[Any, ...]) -> None:
        if event != "open" or isinstance(details[0], int):
            return
        name, flags = os.fsdecode(details[0]), details[2]
        with suppress(ValueError):
            name = source_from_cache(name) if name.endswith(".pyc") else name
        # Marked first, because taking the digest opens the file too.
        if (path := os.path.abspath(name)) in seen:
            return
        seen.add(path)
        is_output = flags & (os.O_WRONLY | os.O_CREAT) or name.endswith(_COMPILE_CACHE)
        is_input = not is_output and not any(map(Path(path).is_relative_to, ignored))
        if is_input and (digest := digest_on_disk(name)):
            digests[name] = digest

    sys.addaudithook(hear)
    return digests
