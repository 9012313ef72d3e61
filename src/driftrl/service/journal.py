"""The journal: each request that changed the controller, with its answer, in SQLite.

A row's *position* is the controller's count of decisions and outcomes after that request. A saved
controller has the same count, so it says for itself where a replay must start.
"""

import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from driftrl.core.errors import InputError

JOURNAL, SNAPSHOT = "journal.sqlite", "controller.npz"
_APPLICATION, _VERSION = int.from_bytes(b"drlJ"), 1
_PRUNED_AT_ONCE, _PROBE_BYTES = 64, 2**16
_TABLES = f"""
BEGIN;
CREATE TABLE calls (
    position INTEGER PRIMARY KEY, start INTEGER NOT NULL, kind TEXT NOT NULL, key TEXT,
    items BLOB NOT NULL, answers BLOB NOT NULL
);
CREATE UNIQUE INDEX keys ON calls (key) WHERE key IS NOT NULL;
CREATE TABLE marks (
    observed INTEGER PRIMARY KEY, reward REAL, gain REAL, low REAL, high REAL, learner_share REAL
);
CREATE TABLE probe (filler BLOB);
PRAGMA application_id = {_APPLICATION};
PRAGMA user_version = {_VERSION};
COMMIT;
"""


class Call(NamedTuple):
    position: int
    start: int  # the position before it
    kind: str  # "decide" or "observe"
    key: str | None
    items: bytes  # a JSON list of each one's arguments
    answers: bytes  # a JSON list


class Mark(NamedTuple):
    """The controller's totals after so many outcomes. With no rule, the gain is None."""

    observed: int
    reward: float
    gain: float | None
    low: float | None
    high: float | None
    learner_share: float


class Journal:
    """What is added lasts once `commit` has returned, and can be read back before then."""

    def __init__(self, folder: Path, *, read_only: bool = False) -> None:
        path = (folder / JOURNAL).absolute()
        try:
            mode = "ro" if read_only else "rwc"
            self._db = sqlite3.connect(f"{path.as_uri()}?mode={mode}", uri=True)
            is_new = not read_only and not self._number("schema_version")
            if not is_new and self._number("application_id") != _APPLICATION:
                raise InputError(f"{path} is not a driftrl journal")
            if self._number("user_version") > _VERSION:
                raise InputError(f"{path} is from a newer driftrl. Upgrade driftrl")
            if not read_only:
                self._db.executescript(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
                    f"PRAGMA journal_size_limit = {2**23}; {_TABLES * is_new}"
                )
        except sqlite3.Error as error:
            raise InputError(f"cannot open {path}: {error}") from None

    def add(self, call: Call) -> None:
        self._db.execute("INSERT INTO calls VALUES (?, ?, ?, ?, ?, ?)", call)

    def mark(self, mark: Mark) -> None:
        self._db.execute("REPLACE INTO marks VALUES (?, ?, ?, ?, ?, ?)", mark)

    def commit(self) -> None:
        self._db.commit()

    def rollback(self) -> None:
        self._db.rollback()

    def keyed(self, key: str) -> Call | None:
        row = self._db.execute("SELECT * FROM calls WHERE key = ?", (key,)).fetchone()
        return row and Call(*row)

    def after(self, position: int) -> Iterator[Call]:
        query = "SELECT * FROM calls WHERE position > ? ORDER BY position"
        return map(Call._make, self._db.execute(query, (position,)))

    def marks(self) -> list[Mark]:
        return list(map(Mark._make, self._db.execute("SELECT * FROM marks ORDER BY observed")))

    @property
    def size(self) -> int:
        """In bytes, without the free pages that later rows will take."""
        pages = self._number("page_count") - self._number("freelist_count")
        return pages * self._number("page_size")

    def prune(self, most_bytes: float, saved: int) -> None:
        """Drop the oldest calls, but none beyond the position that has been `saved`."""
        query = (
            "DELETE FROM calls WHERE position IN "
            "(SELECT position FROM calls WHERE position <= ? ORDER BY position LIMIT ?)"
        )
        while self.size > most_bytes and self._db.execute(query, (saved, _PRUNED_AT_ONCE)).rowcount:
            pass
        self.commit()

    def probe(self) -> None:
        """Raise unless there is room to write."""
        self._db.execute("INSERT INTO probe VALUES (randomblob(?))", (_PROBE_BYTES,))
        self.commit()
        self._db.execute("DELETE FROM probe")
        self.commit()

    def close(self) -> None:
        self._db.close()

    def _number(self, pragma: str) -> int:
        return self._db.execute(f"PRAGMA {pragma}").fetchone()[0]
