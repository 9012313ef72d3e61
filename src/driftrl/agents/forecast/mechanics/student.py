"""Checks the model of the mechanics against each new outcome, and fits it again when that pays."""

from dataclasses import dataclass

import numpy as np

from driftrl.agents.forecast.mechanics.experience import Experience
from driftrl.agents.forecast.mechanics.model import MOST_WORDS, Choice, Model
from driftrl.agents.forecast.mechanics.probing import Prober, set_bonuses
from driftrl.core.arrays import Floats
from driftrl.core.limits import check_limit
from driftrl.systems.outcomes import Outcomes
from driftrl.systems.system import Columns, System

MOST_BETWEEN_CHECKS, RECENT = 256, 1000
_FIRST_FIT, _LEAST_BETWEEN_CHECKS, _MOST_BETWEEN_FITS = 8, 4, 16_384
_GROWTH, _LARGE_GROWTH, _LARGE_SYSTEM = 0.4, 1.0, 5000
_MOST_SURPRISE, _CHANGE_EVIDENCE, _LEAST_SIDE = 9.0, 12.0, 8
_LARGE_ERROR = 0.25  # of a target's spread


@dataclass(frozen=True)
class LearnedMatch:
    """How the learned step has fared on up to 1,000 recent outcomes, before it was fitted to them."""

    corrects: tuple[str, ...]  # "reward", and state readings
    checked: int
    reward_error: float  # the mean absolute error
    state_error: float  # the same, in levels
    changes: int  # of the plant, as far as it can tell


@dataclass
class Progress:
    """Counts of rows."""

    due: int = _FIRST_FIT  # the length of `experience.steps` that calls for a check
    age: int = 0  # since the plant last changed
    unfitted: int = 0
    missed: int = 0  # of those, the ones with a large error that noise does not explain
    is_doubted: bool = True  # False while the caller has seen the step function give each outcome


class Student:
    def __init__(self, system: System) -> None:
        for levels in system.levels:
            if levels.is_words and not system.step_call:
                what = f"with no step function, the number of words of {levels.name}"
                check_limit(what, len(levels), MOST_WORDS)
        self.system, self.experience, self.prober = system, Experience(system), Prober.new(system)
        choices = [Choice()] * (1 + len(system.levels))
        self.model = Model(self.experience, self.experience.rows, choices, is_tuning=False)
        self.progress, self.is_learned = Progress(is_doubted=not system.step_call), False
        self.recent = np.empty(
            (2, 0, len(choices))
        )  # errors and surprises, as the model gives them

    def outcomes(self, columns: Columns) -> Outcomes:
        return self.model.outcomes(columns)

    def study(self, at_once: bool = False) -> bool:
        """Read the new experience. True if `outcomes` now gives other answers."""
        experience, progress = self.experience, self.progress
        experience.gather()
        count, experience.unread = experience.unread, 0
        progress.age += count
        is_doubted = progress.is_doubted or self.is_learned or at_once
        progress.is_doubted, has_changed = not self.system.step_call, False
        if is_doubted and len(experience.rows):
            progress.unfitted += count
            has_changed = count > 0 and self._check(experience.rows[-count:])
        elif count:
            self._remember(np.zeros((2, count, self.recent.shape[2])))
        pause = min(MOST_BETWEEN_CHECKS, max(_LEAST_BETWEEN_CHECKS, progress.age // 8))
        progress.due = pause
        if not (is_doubted and progress.unfitted and (at_once or has_changed or self._is_stale())):
            return False
        was_learned, choices = self.is_learned, [each.choice for each in self.model.targets]
        self.adopt(Model(experience, experience.rows.copy(), choices, is_tuning=True))
        progress.unfitted = progress.missed = 0
        if self.is_learned or self.system.step_call:
            set_bonuses(self.prober, self.model)
        return was_learned or self.is_learned

    def adopt(self, model: Model) -> None:
        self.model, self.is_learned = model, model.is_learned

    def summary(self) -> LearnedMatch | None:
        errors = self.recent[0][~np.isnan(self.recent[0][:, 0])]
        if not self.is_learned:
            return None
        targets = zip(("reward", *self.system.state), self.model.targets, strict=True)
        means = np.nansum(errors, axis=0) / np.maximum(1, (~np.isnan(errors)).sum(axis=0))
        return LearnedMatch(
            tuple(name for name, target in targets if target.process),
            len(errors),
            float(means[0]) if len(errors) else np.nan,
            float(means[1:].sum()) if len(errors) else np.nan,
            self.experience.era,
        )

    def _is_stale(self) -> bool:
        progress, is_large = self.progress, self.system.n_pairs > _LARGE_SYSTEM
        fitted = max(0, progress.age - progress.unfitted)
        wait = min(_MOST_BETWEEN_FITS, (_LARGE_GROWTH if is_large else _GROWTH) * fitted)
        is_missing = progress.missed >= 4 + wait / 64 and progress.unfitted >= wait / 4
        return progress.unfitted >= wait or (is_missing and not is_large)

    def _check(self, rows: Floats) -> bool:
        """Whether the plant seems to have changed."""
        if not (self.is_learned or self.system.step_call):
            return False
        errors, surprises = self.model.errors(rows)
        large = [max(_LARGE_ERROR * each.size, 3 * each.noise**0.5) for each in self.model.targets]
        self.progress.missed += int((errors > large).any(axis=1).sum())
        self._remember(np.array([errors, surprises]))
        since = _rows_since_a_change(self.recent[1, -self.progress.age :])
        if since:
            self.experience.begin_era(since)
            self.progress.age = since
            self.progress.due = _LEAST_BETWEEN_CHECKS
            # The old model's surprise at these rows says nothing of the next model.
            self.recent[1] = np.nan
        return bool(since)

    def _remember(self, checked: Floats) -> None:
        self.recent = np.concatenate([self.recent, checked], axis=1)[:, -RECENT:]


def _rows_since_a_change(surprises: Floats) -> int:
    """By the likelihood ratio for a rise in the variance of some target's errors; 0 for none."""
    is_known = ~np.isnan(surprises)
    # The cap keeps a rare event from counting as a change, and the floor a model that was exact.
    sums = np.cumsum(np.where(is_known, np.minimum(surprises, _MOST_SURPRISE) + 0.5, 0), axis=0)
    before = np.cumsum(is_known, axis=0)
    after = before[-1] - before
    with np.errstate(divide="ignore", invalid="ignore"):
        early, late = sums / before, (sums[-1] - sums) / after
        evidence = before[-1] * np.log(early[-1]) - before * np.log(early) - after * np.log(late)
    is_rise = (np.minimum(before, after) >= _LEAST_SIDE) & (late > early)
    best = np.where(is_rise, evidence / 2, 0).max(axis=1)
    return len(best) - 1 - int(best.argmax()) if best.max() > _CHANGE_EVIDENCE else 0
