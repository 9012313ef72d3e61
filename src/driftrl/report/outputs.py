"""The files of one report, written beside the store without touching anyone else's."""

import logging
import os
import re
from pathlib import Path

from driftrl.io.atomic import atomic_write
from driftrl.studies.digests import digest_on_disk, file_digest
from driftrl.studies.ownership import is_replaceable, numbered
from driftrl.studies.store import Store

_LONGEST_STEM = 60


def slug(title: str) -> str:
    return re.sub("[^a-z0-9]+", "-", title.lower())[:_LONGEST_STEM].strip("-")


class Outputs:
    """Names are paths below the store's folder."""

    def __init__(self, store: Store, overwrite: bool) -> None:
        self._store, self._overwrite = store, overwrite
        self._earlier = store.outputs()
        self._written: set[str] = set()
        self._count = 0
        self._figures = next(filter(self._may_hold_figures, numbered("figures")))
        store.record_output(self._figures, None)
        (store.folder / self._figures).mkdir(exist_ok=True)

    def write(self, wanted: str, content: bytes) -> str:
        """Returns the name that the file got, which is numbered if a user's file has `wanted`."""
        folder, digest = self._store.folder, file_digest(content)
        name = next(
            name
            for name in numbered(*os.path.splitext(wanted))
            if (self._overwrite and (folder / name).is_file())
            or is_replaceable(folder / name, self._earlier.get(name), digest)
        )
        with atomic_write(folder / name) as file:
            file.write_bytes(content)
        self._store.record_output(name, digest)
        self._written.add(name)
        if name != wanted:
            logging.getLogger(__name__).warning(
                "Kept %s, which may hold your own work, and wrote %s. --overwrite replaces it.",
                folder / wanted,
                Path(name).name,
            )
        return name

    def write_figure(self, title: str, renderings: dict[str, bytes]) -> list[str]:
        """One file for each suffix. Returns their names."""
        self._count += 1
        stem = f"{self._figures}/{slug(f'{self._count:02} {title}')}"
        return [self.write(f"{stem}.{suffix}", content) for suffix, content in renderings.items()]

    def remove_earlier_figures(self) -> None:
        # Only what the folder holds is removed, whatever paths a store from elsewhere names.
        for path in (self._store.folder / self._figures).iterdir():
            name = f"{self._figures}/{path.name}"
            digest = None if name in self._written else self._earlier.get(name)
            if digest and digest == digest_on_disk(path):
                path.unlink(missing_ok=True)
                self._store.release(name)

    def _may_hold_figures(self, name: str) -> bool:
        path = self._store.folder / name
        is_ours = self._overwrite or name in self._earlier
        return (is_ours and path.is_dir()) or not os.path.lexists(path)
