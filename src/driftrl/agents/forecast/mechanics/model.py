"""A step function, corrected by experience. With none, the first guess is that nothing changes.

The reward and each state reading are the *targets*. What the first guess *says* of one is its mean
or, of a word, the chance of each. A process learns the difference from what happened, and is used
only if it predicts rows that it was not fitted to clearly better than the step function does.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from driftrl.agents.forecast.mechanics.coordinates import Warp, spread_of
from driftrl.agents.forecast.mechanics.experience import Experience
from driftrl.agents.forecast.mechanics.process import Process, Sample, tuned
from driftrl.agents.forecast.mechanics.rescaling import best_factors, rescaled, unexplained
from driftrl.agents.forecast.mechanics.spread import Spread
from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.core.errors import InputError
from driftrl.systems.outcomes import Outcomes
from driftrl.systems.system import Columns

MOST_WORDS = 256
_LEAST_ROWS, _SAME = 4, 1e-6
_LEAST_TO_RESCALE, _MOST_TO_RESCALE = 16, 1536
_SIGMAS_TO_CORRECT, _SIGMAS_TO_GO_ON = 3.0, 1.0
_PLAIN_SHARE = 0.1  # of the squared error, left by a correction that needs no more proof
# The planner asks about every pair, so a large system affords fewer basis points and outcomes.
_FEWEST_POINTS, _MOST_POINTS, _POINTS_BY_PAIRS = 160, 320, 2_000_000
_MOST_SHIFTS, _MOST_OUTCOMES, _OUTCOMES_BY_PAIRS = 5, 16, 80_000
_GROUPS_PER_UNIT = 2
_WORSE, _BETTER = 1.0, 0.1  # of the range of the rewards
_SLIGHT = 0.03  # of a target's spread
_OVERCONFIDENCE, _COMPARED = 4.0, 512
_LEAST_CHANCE, _NOISY_LEVELS = 1e-3, 0.2


class Effort(Enum):
    REPEAT = auto()  # the choices of an earlier fit to the same rows
    JUDGE = auto()  # afresh which targets to correct
    TUNE = auto()  # the settings as well


class Choice(NamedTuple):
    """What tuning settled for one target. With the rows and the hint, that fixes the model."""

    settings: Floats | None = None
    is_used: bool = False
    keeps_guess: bool = True  # whether the process adds to the first guess, or replaces it


class _Fit(NamedTuple):
    choice: Choice
    process: Process
    errors: Floats  # held out


@dataclass
class Target:
    size: float = 1.0  # the spread of what happened
    noise: float = 0.0  # the variance of the errors that no more experience would remove
    centre: float = 0.0
    bounds: tuple[float, float] = (-np.inf, np.inf)  # a little beyond all that happened
    choice: Choice = Choice()  # noqa: RUF009
    process: Process | None = None
    is_rounded: bool = False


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
        self.targets, self.shows_change = [Target(choice=each) for each in choices], False
        axes = *system.levels, system.action_levels
        self._is_word = np.array([each.is_words for each in axes])
        self._widths = [1, *(len(each) if each.is_words else 1 for each in system.levels)]
        self._ranks = np.argsort(np.argsort(system.actions)).astype(np.float64)
        spans = np.array([max(1, len(each) - 1) for each in axes])
        self._middles = np.where(self._is_word, 0, spans / 2)
        self._units = np.where(self._is_word, 1, spans / 3)
        self._most_outcomes = min(_MOST_OUTCOMES, max(1, _OUTCOMES_BY_PAIRS // system.n_pairs))
        self._spread: tuple[Spread, list[int], Floats] | None = None
        # A reading that is hardly ever reported can only count as chance.
        missing = np.isnan(rows[:, experience.outside]).sum(axis=0)
        self._is_read = (missing <= 0.9 * len(rows)) | bool(system.step_call)
        self.hint, self.factors = hint, np.ones(len(system.outside))
        if system.step_call:
            self._rescale(rows[rows[:, -1] == self.era])
        rows, said = self._usable(rows)
        if len(rows) >= _LEAST_ROWS:
            self._fit(rows, said, effort)

    @property
    def is_learned(self) -> bool:
        return any(each.process for each in self.targets) or bool((self.factors != 1).any())

    def outcomes(self, columns: Columns) -> Outcomes:
        if self.system.step_call and not self.is_learned:
            return self.system.outcomes(columns)
        situations = self.experience.situations(columns)
        first = self._first_guess(situations, columns)
        said, shared = (
            self._said(first),
            self._shared(situations) if self.is_learned else situations,
        )
        call, chance, reward, position = first
        branches = []
        for index, target in enumerate(self.targets):
            if not target.process:
                continue
            mean = self._mean(index, shared, said[index])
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
        rows, said = self._usable(rows)
        if not len(rows):
            return sizes, surprises
        rows, places = rows[:, :-1], rows[:, -1].astype(np.int64)
        shared = self._shared(rows) if self.is_learned else rows
        for index, (target, seen) in enumerate(zip(self.targets, self._seen(rows), strict=True)):
            mean = self._mean(index, shared, said[index]) if target.process else said[index]
            squares = ((seen - mean) ** 2).mean(axis=1)
            expected = np.full(len(rows), target.noise + (_SLIGHT * target.size) ** 2)
            if target.process and (is_large := squares > expected).any():
                points = self._points(index, shared[is_large], said[index][is_large], target.choice)
                expected[is_large] += _OVERCONFIDENCE * target.process.variance(points)
            sizes[places, index] = np.abs(seen - mean).sum(axis=1) / min(2, seen.shape[1])
            surprises[places, index] = squares / expected
        return sizes, surprises

    def doubt(self, situations: Floats) -> Floats:
        """How unsure the targets' means are, in units of their spreads."""
        total = np.zeros(len(situations))
        rows, said = self._usable(np.column_stack([situations, np.arange(len(situations))]))
        for index, target in enumerate(self.targets):
            if target.process and len(rows):
                points = self._points(index, self._shared(rows), said[index], target.choice)
                total[rows[:, -1].astype(np.int64)] += (
                    target.process.variance(points) / target.size**2
                )
        return np.sqrt(total)

    def places(self, situations: Floats) -> Floats:
        """The state and the action as coordinates, which span 3 across their levels."""
        ranks = self._ranks[situations[:, self.experience.action].astype(np.int64)]
        found = np.column_stack([self.experience.positions(situations), ranks])
        return (found - self._middles) / self._units

    def _fit(self, rows: Floats, said: list[Floats], effort: Effort) -> None:
        outside = rows[:, self.experience.outside][:, self._is_read].T
        self._scales = [(Warp.of(each), each.mean(), spread_of(each)) for each in outside]
        shared, is_present = self._shared(rows), rows[:, -1] == self.era
        shared[:, len(self._is_word)] = rows[:, -1]
        self._reach = np.abs(shared[:, shared.shape[1] - len(outside) :]).max(axis=0).clip(1)
        errors = np.full((len(rows), len(self.targets)), np.nan)
        for index, seen in enumerate(self._seen(rows)):
            is_seen = ~np.isnan(seen[:, 0])
            if is_seen.sum() >= _LEAST_ROWS and self._widths[index] <= MOST_WORDS:
                parts: Any = (each[is_seen] for each in (shared, said[index], seen, is_present))
                errors[is_seen, index] = self._fit_target(index, *parts, effort=effort)
        noisy = [
            (axis, each.process)
            for axis, each in enumerate(self.targets[1:])
            if each.process and not self._is_word[axis] and each.noise > _NOISY_LEVELS**2
        ]
        axes = [axis for axis, _ in noisy]
        errors = errors[:, 1:][:, axes]
        is_known = ~np.isnan(errors).any(axis=1) & is_present
        if noisy and self._most_outcomes > 1 and is_known.sum() >= _LEAST_ROWS:
            relevance = np.max([each.relevance[: len(self._is_word)] for _, each in noisy], axis=0)
            places = shared[is_known, : len(relevance)] * relevance
            spread = Spread.of(places, errors[is_known], min(_MOST_SHIFTS, self._most_outcomes))
            self._spread = spread, axes, relevance

    def _fit_target(
        self,
        index: int,
        shared: Floats,
        said: Floats,
        seen: Floats,
        is_present: Bools,
        *,
        effort: Effort,
    ) -> Floats:
        """Return each row's held-out error."""
        target, misses, has_step = self.targets[index], seen - said, bool(self.system.step_call)
        target.size, target.centre = spread_of(seen), float(seen.mean())
        target.noise = float((misses[is_present] ** 2).sum() / max(1, misses[is_present].size))
        width = float(np.ptp(seen))
        target.bounds = seen.min() - _WORSE * width, seen.max() + _BETTER * width
        choice = target.choice
        if has_step and (np.abs(misses[is_present]) <= _SAME * np.abs(seen).max()).all():
            target.choice = choice._replace(is_used=False)
            self.shows_change |= choice.is_used
            return misses[:, 0]
        if effort is Effort.REPEAT and not choice.is_used:
            return misses[:, 0]

        def squares(errors: Floats) -> Floats:
            return ((errors[is_present] / target.size) ** 2).sum(axis=1)

        attempt = partial(self._attempt, index, shared, said, seen)
        fit = attempt(choice, is_tuning=effort is Effort.TUNE)
        is_used = effort is Effort.REPEAT or not has_step
        is_used = is_used or _is_better(squares(misses), squares(fit.errors), choice.is_used)
        # A step function with its kinks in the wrong places is harder to correct than to replace.
        if has_step and is_used and effort is Effort.TUNE:
            other = attempt(Choice(keeps_guess=not choice.keeps_guess), is_tuning=True)
            fit = min(fit, other, key=lambda each: np.sqrt(squares(each.errors)).sum())
        target.choice, process, errors = (
            fit.choice._replace(is_used=is_used),
            fit.process,
            fit.errors,
        )
        if not is_present.all():
            then = self._points(index, shared, said, target.choice)[~is_present][-_COMPARED:]
            now = then.copy()
            now[:, len(self._is_word)] = self.era
            shift = np.mean((process.mean(now) - process.mean(then)) ** 2)
            slight = (_SLIGHT * target.size) ** 2 + np.mean(errors[~is_present] ** 2) / 2
            self.shows_change |= bool(shift > slight)
        if is_used:
            target.process, target.noise = process, process.noise
            if index and seen.shape[1] == 1 and not (seen % 1).any():
                is_sure = process.noise < _NOISY_LEVELS**2 / 4
                target.is_rounded = is_sure and (np.rint(errors) ** 2).sum() <= (errors**2).sum()
        return errors[:, 0]

    def _attempt(
        self,
        index: int,
        shared: Floats,
        said: Floats,
        seen: Floats,
        choice: Choice,
        is_tuning: bool,
    ) -> _Fit:
        points, left = self._points(index, shared, said, choice), seen - choice.keeps_guess * said
        n_numbers = (points.shape[1] - len(self._is_word) - 1) // 2
        # A group is one era's rows with about the same state and action.
        axes = len(self._is_word)
        cells = np.rint(np.column_stack([shared[:, :axes] * _GROUPS_PER_UNIT, shared[:, axes]]))
        groups = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
        is_word = np.array([*self._is_word, True, *[False] * n_numbers])
        sample = Sample.of(points, is_word, left, groups)
        settings = choice.settings
        if settings is None or len(settings) != len(sample.prior()[0]):
            settings = tuned(sample, None)
        elif is_tuning:
            settings = tuned(sample, settings)
        most = min(_MOST_POINTS, max(_FEWEST_POINTS, _POINTS_BY_PAIRS // self.system.n_pairs))
        process = Process(sample, settings, most)
        return _Fit(
            choice._replace(settings=settings), process, process.held_out_errors(sample, left)
        )

    def _rescale(self, rows: Floats) -> None:
        rows = rows[~np.isnan(rows[:, self.experience.outside]).any(axis=1)]
        rows = self._usable(rows[:: 1 + len(rows) // _MOST_TO_RESCALE])[0]
        if len(rows) < _LEAST_TO_RESCALE:
            return
        seen, columns = np.hstack(self._seen(rows)).T, self.experience.columns(rows)

        def misfits(factors: Floats) -> Floats:
            try:
                said = self._said(self.system.outcomes(rescaled(self.system, columns, factors)))
            except InputError:
                return np.full(len(seen), np.inf)
            return np.array(list(map(unexplained, np.hstack(said).T, seen)))

        self.factors = best_factors(misfits, self.hint)

    def _usable(self, rows: Floats) -> tuple[Floats, list[Floats]]:
        """Those with their outside readings, at which `step` does not fail, and what it says."""
        rows = rows[~np.isnan(rows[:, self.experience.outside][:, self._is_read]).any(axis=1)]
        if len(rows):
            try:
                return rows, self._said(self._first_guess(rows))
            except InputError:
                if len(rows) > 1:
                    kept, said = zip(*map(self._usable, np.array_split(rows, 2)), strict=True)
                    return np.concatenate(kept), list(map(np.concatenate, zip(*said, strict=True)))
        return rows[:0], [np.empty((0, min(width, MOST_WORDS))) for width in self._widths]

    def _first_guess(self, situations: Floats, columns: Columns | None = None) -> Outcomes:
        if self.system.step_call:
            given = columns or self.experience.columns(situations)
            return self.system.outcomes(rescaled(self.system, given, self.factors))
        count, position = len(situations), self.experience.positions(situations)
        return Outcomes(np.arange(count), np.ones(count), np.zeros(count), position)

    def _said(self, outcomes: Outcomes) -> list[Floats]:
        starts = np.flatnonzero(np.diff(outcomes.call, prepend=-1))
        each = self._encoded(outcomes.reward, outcomes.position)
        if len(starts) == len(outcomes.call):
            return each
        return [np.add.reduceat(part * outcomes.chance[:, None], starts) for part in each]

    def _seen(self, rows: Floats) -> list[Floats]:
        after = self.experience.positions(rows[:, self.experience.after])
        return self._encoded(rows[:, self.experience.reward], after)

    def _encoded(self, reward: Floats, position: Floats) -> list[Floats]:
        found = [np.array(column)[:, None] for column in (reward, *position.T)]
        for axis in np.flatnonzero(self._is_word[:-1]):
            column, words = found[axis + 1], np.arange(min(self._widths[axis + 1], MOST_WORDS))
            found[axis + 1] = np.where(np.isnan(column), np.nan, column == words)
        return found

    def _shared(self, situations: Floats) -> Floats:
        """The state, the action, the era, and the outside readings as coordinates and factors."""
        outside = situations[:, self.experience.outside][:, self._is_read].T
        both = list(zip(self._scales, outside, strict=True))
        return np.column_stack(
            [
                self.places(situations),
                np.full(len(situations), self.era),
                *(warp(column) for (warp, _, _), column in both),
                *((column - mean) / spread for (_, mean, spread), column in both),
            ]
        )

    def _points(self, index: int, shared: Floats, said: Floats, choice: Choice) -> Floats:
        """What a step function says is a coordinate and a factor too: its shape may be right."""
        if not (self.system.step_call and choice.keeps_guess) or said.shape[1] > 1:
            return shared
        target, cut = self.targets[index], shared.shape[1] - len(self._scales)
        hint = (said - target.centre) / target.size
        return np.column_stack([shared[:, :cut], np.arcsinh(hint), shared[:, cut:], hint])

    def _mean(self, index: int, shared: Floats, said: Floats) -> Floats:
        target = self.targets[index]
        assert target.process
        points = self._points(index, shared, said, target.choice)
        mean = target.choice.keeps_guess * said + target.process.mean(points)
        if index and self._is_word[index - 1]:
            mean = np.maximum(mean, 1e-12)
            return mean / mean.sum(axis=1, keepdims=True)
        if index:
            mean = np.clip(mean, 0, len(self.system.levels[index - 1]) - 1)
            return np.rint(mean) if target.is_rounded else mean
        # A planner would chase a wild guess, so only unheard-of readings may promise as much.
        factors = np.abs(shared[:, shared.shape[1] - len(self._reach) :]) / self._reach
        beyond = factors.max(axis=1, initial=1, keepdims=True) ** 2
        low, high = (target.centre + beyond * (each - target.centre) for each in target.bounds)
        if self.system.step_call:
            low, high = np.minimum(low, said), np.maximum(high, said)
        return np.clip(mean, low, high)


def _is_better(before: Floats, after: Floats, is_used: bool) -> bool:
    """By the squared errors of the step function, and of its correction."""
    gains = before - after
    sigmas = gains.sum() / (np.sqrt(gains @ gains) + 1e-300)
    is_plain = after.sum() < _PLAIN_SHARE * before.sum()
    return bool(sigmas > (_SIGMAS_TO_GO_ON if is_used or is_plain else _SIGMAS_TO_CORRECT))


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
