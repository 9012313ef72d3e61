"""A step function, corrected by experience: a first guess, and a correction of each target."""

from typing import Any

import numpy as np

from driftrl.agents.forecast.mechanics.coordinates import Warp, spread_of
from driftrl.agents.forecast.mechanics.experience import Experience
from driftrl.agents.forecast.mechanics.guess import MOST_WORDS, FirstGuess
from driftrl.agents.forecast.mechanics.spread import Spread
from driftrl.agents.forecast.mechanics.target import NOISY_LEVELS, SLIGHT, Choice, Effort, Target
from driftrl.core.arrays import Floats, Ints
from driftrl.systems.outcomes import Outcomes
from driftrl.systems.system import Columns

_LEAST_ROWS = 4
# The planner asks about every pair, so a large system affords fewer outcomes.
_MOST_SHIFTS, _MOST_OUTCOMES, _OUTCOMES_BY_PAIRS = 5, 16, 80_000
_OVERCONFIDENCE = 4.0
_LEAST_CHANCE = 1e-3


class Model:
    """Fitted to `rows`. `shows_change` says that the last era's rows conflict with earlier ones.

    `hint` is the factors that the last fit put on the outside readings.
    """

    def __init__(
        self,
        experience: Experience,
        rows: Floats,
        choices: list[Choice],
        hint: Floats,
        effort: Effort,
    ) -> None:
        system = self.system = experience.system
        self.experience, self.rows, self.era = experience, rows, int(rows[:, -1].max(initial=0))
        axes = *system.levels, system.action_levels
        self._is_word = np.array([each.is_words for each in axes])
        spans = np.array([max(1, len(each) - 1) for each in axes])
        self._middles = np.where(self._is_word, 0, spans / 2)
        self._units = np.where(self._is_word, 1, spans / 3)
        self._most_outcomes = min(_MOST_OUTCOMES, max(1, _OUTCOMES_BY_PAIRS // system.n_pairs))
        self._spread: tuple[Spread, list[int], Floats] | None = None
        self._guess = FirstGuess(experience, rows, self.era, hint)
        self.hint, self.factors = hint, self._guess.factors
        about = system, self._is_word, int(self._guess.is_read.sum()), self.era
        self.targets = [Target(*about, index, each) for index, each in enumerate(choices)]
        rows, said = self._guess.believed(rows)
        if len(rows) >= _LEAST_ROWS:
            self._fit(rows, said, effort)
        self.shows_change = any(each.shows_change for each in self.targets)

    @property
    def is_learned(self) -> bool:
        return any(each.process for each in self.targets) or bool((self.factors != 1).any())

    def outcomes(self, columns: Columns) -> Outcomes:
        if self.system.step_call and not self.is_learned:
            return self.system.outcomes(columns)
        situations = self.experience.situations(columns)
        first = self._guess.outcomes(situations, columns)
        said = self._guess.said(first)
        shared = self._shared(situations) if self.is_learned else situations
        call, chance, reward, position = first
        branches = []
        for index, target in enumerate(self.targets):
            if not target.process:
                continue
            mean = target.mean(shared, said[index], self._reach)
            if index == 0:
                reward = reward + (mean - said[0])[call, 0]
            elif self._is_word[index - 1]:
                branches.append((index - 1, mean))
            else:
                position[:, index - 1] = mean[call, 0]
        found = Outcomes(call, chance, reward, position)
        most = max(self._most_outcomes, int(np.bincount(call).max()))
        if self._spread:
            spread, axes, relevance = self._spread
            chances, shifts = spread.at(shared[:, : len(relevance)] * relevance)
            found, which = _branched(found, chances, most)
            found.position[:, axes] += shifts[found.call, which]
        for axis, chances in branches:
            found, found_words = _branched(found, chances, max(2, most))
            found.position[:, axis] = found_words
        np.clip(found.position, 0, [len(each) - 1 for each in self.system.levels], found.position)
        return found

    def errors(self, rows: Floats) -> tuple[Floats, Floats]:
        """[rows, targets]: the size of each error, and its square over its expected square."""
        sizes, surprises = np.full((2, len(rows), len(self.targets)), np.nan)
        rows = np.column_stack([rows, np.arange(len(rows))])
        rows, said = self._guess.usable(rows)
        if not len(rows):
            return sizes, surprises
        rows, places = rows[:, :-1], rows[:, -1].astype(np.int64)
        shared = self._shared(rows) if self.is_learned else rows
        for index, seen in enumerate(self._guess.seen(rows)):
            target = self.targets[index]
            mean = target.mean(shared, said[index], self._reach) if target.process else said[index]
            squares = ((seen - mean) ** 2).mean(axis=1)
            expected = np.full(len(rows), target.noise + (SLIGHT * target.size) ** 2)
            if target.process and (is_large := squares > expected).any():
                points = target.points(shared[is_large], said[index][is_large], target.choice)
                expected[is_large] += _OVERCONFIDENCE * target.process.variance(points)
            sizes[places, index] = np.abs(seen - mean).sum(axis=1) / min(2, seen.shape[1])
            surprises[places, index] = squares / expected
        return sizes, surprises

    def doubt(self, situations: Floats) -> Floats:
        """How unsure the targets' means are, in units of their spreads."""
        total = np.zeros(len(situations))
        rows, said = self._guess.usable(np.column_stack([situations, np.arange(len(situations))]))
        for index, target in enumerate(self.targets):
            if target.process and len(rows):
                points = target.points(self._shared(rows), said[index], target.choice)
                total[rows[:, -1].astype(np.int64)] += (
                    target.process.variance(points) / target.size**2
                )
        return np.sqrt(total)

    def places(self, situations: Floats) -> Floats:
        """The state and the action as coordinates, which span 3 across their levels."""
        ranks = self.system.action_ranks[situations[:, self.experience.action].astype(np.int64)]
        found = np.column_stack([self.experience.positions(situations), ranks])
        return (found - self._middles) / self._units

    def _fit(self, rows: Floats, said: list[Floats], effort: Effort) -> None:
        outside = rows[:, self.experience.outside][:, self._guess.is_read].T
        self._scales = [(Warp.of(each), each.mean(), spread_of(each)) for each in outside]
        shared, is_present = self._shared(rows), rows[:, -1] == self.era
        shared[:, len(self._is_word)] = rows[:, -1]
        self._reach = np.abs(shared[:, shared.shape[1] - len(outside) :]).max(axis=0).clip(1)
        errors = np.full((len(rows), len(self.targets)), np.nan)
        for index, seen in enumerate(self._guess.seen(rows)):
            is_seen = ~np.isnan(seen[:, 0])
            if is_seen.sum() >= _LEAST_ROWS and self._guess.widths[index] <= MOST_WORDS:
                parts: Any = (each[is_seen] for each in (shared, said[index], seen, is_present))
                errors[is_seen, index] = self.targets[index].fit(*parts, effort=effort)
        noisy = [
            (axis, each.process)
            for axis, each in enumerate(self.targets[1:])
            if each.process and not self._is_word[axis] and each.noise > NOISY_LEVELS**2
        ]
        axes = [axis for axis, _ in noisy]
        errors = errors[:, 1:][:, axes]
        is_known = ~np.isnan(errors).any(axis=1) & is_present
        if noisy and self._most_outcomes > 1 and is_known.sum() >= _LEAST_ROWS:
            relevance = np.max([each.relevance[: len(self._is_word)] for _, each in noisy], axis=0)
            places = shared[is_known, : len(relevance)] * relevance
            spread = Spread.of(places, errors[is_known], min(_MOST_SHIFTS, self._most_outcomes))
            self._spread = spread, axes, relevance

    def _shared(self, situations: Floats) -> Floats:
        """The state, the action, the era, and the outside readings as coordinates and factors."""
        outside = situations[:, self.experience.outside][:, self._guess.is_read].T
        both = list(zip(self._scales, outside, strict=True))
        return np.column_stack(
            [
                self.places(situations),
                np.full(len(situations), self.era),
                *(warp(column) for (warp, _, _), column in both),
                *((column - mean) / spread for (_, mean, spread), column in both),
            ]
        )


def _branched(outcomes: Outcomes, chances: Floats, most: int) -> tuple[Outcomes, Ints]:
    """Split each outcome by its call's row of `chances`, keeping a call's `most` likeliest."""
    joint = outcomes.chance[:, None] * chances[outcomes.call]
    parent, branch = np.nonzero(joint >= np.minimum(_LEAST_CHANCE, joint.max(1, keepdims=True)))
    call, chance = outcomes.call[parent], joint[parent, branch]
    order = np.lexsort((-chance, call))
    kept = order[np.arange(len(call)) - np.searchsorted(call, call) < most]
    call, chance, parent = call[kept], chance[kept], parent[kept]
    chance /= np.bincount(call, chance)[call]
    return Outcomes(call, chance, outcomes.reward[parent], outcomes.position[parent]), branch[kept]
