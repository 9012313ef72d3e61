"""What has happened: a bounded table with a row for each step.

A row is the *call* (the state, the action and what was given), the reward, the next state and the
*era*, which counts the changes of the plant. NaN stands for what was not seen.
"""

import numpy as np

from driftrl.control.constants import RECENT, TINY
from driftrl.core.arrays import Floats, Ints
from driftrl.systems.system import System

MOST_ROWS = 6144
_NEWEST = 2 * MOST_ROWS // 3  # the rest are the last few of each kind


class Experience:
    def __init__(self, system: System) -> None:
        self.system, width = system, system.state_space.width
        self.action = slice(width, width + system.action_space.width)
        self.reward = self.action.stop + len(system.given)
        self.given, self.after = slice(self.action.stop, self.reward), slice(self.reward + 1, -1)
        self.rows = np.empty((0, self.reward + 2 + width))
        self.era = 0
        self.unread = 0  # the newest rows, which no model has been checked against
        self.steps: list[list[float]] = []  # newer still; a live call only has time to append here

    def add_rows(self, rows: Floats) -> None:
        """They lack the era."""
        self.rows = np.concatenate([self.rows, self.with_era(rows)])
        self.unread += len(rows)
        if len(self.rows) > MOST_ROWS + _NEWEST // 2:
            self._thin(len(self.rows) - _NEWEST, MOST_ROWS - _NEWEST)
            self.unread = min(self.unread, _NEWEST)

    def with_era(self, rows: Floats | list[list[float]]) -> Floats:
        return np.column_stack(
            [np.reshape(rows, (-1, self.rows.shape[1] - 1)), np.full(len(rows), self.era)]
        )

    def gather(self) -> None:
        """Move `steps` into the table."""
        if self.steps:
            self.add_rows(np.array(self.steps, np.float64))
            self.steps.clear()

    def strike(self, reward: float) -> None:
        """Leave out the latest row with this reward, which is like no other."""
        self.gather()
        for row in np.flatnonzero(self.rows[:, self.reward] == reward)[-1:]:
            self.unread -= int(row >= len(self.rows) - self.unread)
            self.rows = np.delete(self.rows, row, axis=0)

    def with_new_era(self, count: int) -> Floats:
        """The rows, if the plant changed `count` rows ago."""
        rows = self.rows.copy()
        rows[len(rows) - count :, -1] = self.era + 1
        return rows

    def begin_era(self, count: int) -> None:
        self.rows, self.era = self.with_new_era(count), self.era + 1
        self._thin(max(0, len(self.rows) - count), RECENT)

    def _thin(self, older: int, most: int) -> None:
        """Of the first `older` rows keep the last few of each kind, so that rare ones outlast."""
        pairs = self.rows[:older, : self.action.stop]
        cells = np.rint(16 * pairs / (np.ptp(pairs, axis=0) + TINY)) if older else pairs
        kept = np.sort(
            rarest_first(np.unique(cells, axis=0, return_inverse=True)[1].ravel())[:most]
        )
        self.rows = np.concatenate([self.rows[kept], self.rows[older:]])


def rarest_first(groups: Ints) -> Ints:
    """The last index of each group, then the last but one of each, and so on."""
    count, order = len(groups), np.argsort(groups, kind="stable")
    later = np.empty(count, np.int64)
    later[order] = np.searchsorted(groups[order], groups[order], "right") - np.arange(count)
    return np.argsort(later * count - np.arange(count))
