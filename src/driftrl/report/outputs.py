"""The files of one report, written beside the store without touching anyone else's."""

import re
from pathlib import Path

from driftrl.io.atomic import atomic_write
from driftrl.studies.store import Store

_LONGEST_STEM = 60


class Outputs:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._folder = store.claim("figures")
        self._folder.mkdir(exist_ok=True)
        self._figures: list[str] = []
        self._count = 0

    def write(self, name: str, content: str) -> Path:
        return _replace(self._store.claim(name), content.encode())

    def write_figure(self, title: str, renderings: dict[str, bytes]) -> list[str]:
        """One file for each suffix. Returns their paths below the store's folder."""
        self._count += 1
        stem = re.sub("[^a-z0-9]+", "-", f"{self._count:02} {title}".lower())[:_LONGEST_STEM]
        paths = [
            self._store.claim(f"{self._folder.name}/{stem.rstrip('-')}.{suffix}")
            for suffix in renderings
        ]
        for path, content in zip(paths, renderings.values(), strict=True):
            _replace(path, content)
        names = [f"{self._folder.name}/{path.name}" for path in paths]
        self._figures += names
        return names

    def remove_earlier_figures(self) -> None:
        stale = self._store.outputs().difference(self._figures)
        # Only what the folder holds is removed, whatever paths a store from elsewhere names.
        for path in self._folder.iterdir():
            if f"{self._folder.name}/{path.name}" in stale:
                path.unlink(missing_ok=True)
        for name in stale:
            if name.startswith(f"{self._folder.name}/"):
                self._store.release(name)


def _replace(path: Path, content: bytes) -> Path:
    with atomic_write(path) as file:
        file.write_bytes(content)
    return path
