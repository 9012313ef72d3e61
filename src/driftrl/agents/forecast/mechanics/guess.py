"""The first guess at the mechanics: the step function or, with none, that nothing changes.

The reward and each state reading are the *targets*. What the guess *says* of one is its mean or, of
a word, the chance of each.
"""

import numpy as np

from driftrl.agents.forecast.mechanics.experience import Experience
from driftrl.agents.forecast.mechanics.rescaling import best_factors, rescaled, unexplained
from driftrl.agents.forecast.mechanics.slips import are_slips
from driftrl.core.arrays import Floats
from driftrl.core.errors import InputError
from driftrl.systems.outcomes import Outcomes
from driftrl.systems.system import Columns

MOST_WORDS = 256
_LEAST_TO_RESCALE, _MOST_TO_RESCALE = 16, 1536


class FirstGuess:
    """A step function gets the outside readings times `factors`, which are sought near `hint`."""

    def __init__(self, experience: Experience, rows: Floats, era: int, hint: Floats) -> None:
        self.experience = experience
        system = self.system = experience.system
        self.widths = [1, *(len(each) if each.is_words else 1 for each in system.levels)]
        # A reading that is hardly ever reported can only count as chance.
        missing = np.isnan(rows[:, experience.outside]).sum(axis=0)
        self.is_read = (missing <= 0.9 * len(rows)) | bool(system.step_call)
        self.factors = np.ones(len(system.outside))
        if system.step_call:
            self._rescale(rows[rows[:, -1] == era], hint)

    def usable(self, rows: Floats) -> tuple[Floats, list[Floats]]:
        """Those with their outside readings, at which `step` does not fail, and what it says."""
        rows = rows[~np.isnan(rows[:, self.experience.outside][:, self.is_read]).any(axis=1)]
        if len(rows):
            try:
                return rows, self.said(self.outcomes(rows))
            except InputError:
                if len(rows) > 1:
                    kept, said = zip(*map(self.usable, np.array_split(rows, 2)), strict=True)
                    return np.concatenate(kept), list(map(np.concatenate, zip(*said, strict=True)))
        return rows[:0], [np.empty((0, min(width, MOST_WORDS))) for width in self.widths]

    def believed(self, rows: Floats) -> tuple[Floats, list[Floats]]:
        """As `usable`, less the slips, one of which would outweigh all the other rows."""
        rows, said = self.usable(rows)
        outside, seen = rows[:, self.experience.outside], rows[:, self.experience.reward]
        is_kept = ~are_slips(outside, said[0][:, 0], seen)
        return rows[is_kept], [each[is_kept] for each in said]

    def outcomes(self, situations: Floats, columns: Columns | None = None) -> Outcomes:
        if self.system.step_call:
            given = columns or self.experience.columns(situations)
            return self.system.outcomes(rescaled(self.system, given, self.factors))
        count, position = len(situations), self.experience.positions(situations)
        return Outcomes(np.arange(count), np.ones(count), np.zeros(count), position)

    def said(self, outcomes: Outcomes) -> list[Floats]:
        starts = np.flatnonzero(np.diff(outcomes.call, prepend=-1))
        each = self._encoded(outcomes.reward, outcomes.position)
        if len(starts) == len(outcomes.call):
            return each
        return [np.add.reduceat(part * outcomes.chance[:, None], starts) for part in each]

    def seen(self, rows: Floats) -> list[Floats]:
        after = self.experience.positions(rows[:, self.experience.after])
        return self._encoded(rows[:, self.experience.reward], after)

    def _encoded(self, reward: Floats, position: Floats) -> list[Floats]:
        found = [np.array(column)[:, None] for column in (reward, *position.T)]
        for axis in np.flatnonzero([each.is_words for each in self.system.levels]):
            column, words = found[axis + 1], np.arange(min(self.widths[axis + 1], MOST_WORDS))
            found[axis + 1] = np.where(np.isnan(column), np.nan, column == words)
        return found

    def _rescale(self, rows: Floats, hint: Floats) -> None:
        rows = rows[~np.isnan(rows[:, self.experience.outside]).any(axis=1)]
        rows = self.believed(rows[:: 1 + len(rows) // _MOST_TO_RESCALE])[0]
        if len(rows) < _LEAST_TO_RESCALE:
            return
        seen, columns = np.hstack(self.seen(rows)).T, self.experience.columns(rows)

        def misfits(factors: Floats) -> Floats:
            try:
                said = self.said(self.system.outcomes(rescaled(self.system, columns, factors)))
            except InputError:
                return np.full(len(seen), np.inf)
            return np.array(list(map(unexplained, np.hstack(said).T, seen)))

        self.factors = best_factors(misfits, hint)
