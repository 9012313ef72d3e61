"""Checks the model of the mechanics against each new outcome, and fits it again when that pays."""

from dataclasses import dataclass

import numpy as np

from driftrl.control.constants import PRIOR_ROWS, RECENT, SIGMAS
from driftrl.control.contracts import Dynamics
from driftrl.control.dynamics.calibration import NONE
from driftrl.control.dynamics.experience import MOST_ROWS, Experience
from driftrl.control.dynamics.model import MOST_WORDS, Model, Settled
from driftrl.control.dynamics.probing import Prober
from driftrl.control.dynamics.target import Choice, Effort
from driftrl.control.dynamics.told import ToldDynamics, Watch
from driftrl.core.arrays import Floats
from driftrl.core.limits import check_limit
from driftrl.systems.grid import SMALL_SYSTEM, Grid
from driftrl.systems.system import System

# New steps are checked in batches, which grow with the experience from the least to the most.
_LEAST_BETWEEN_CHECKS, MOST_BETWEEN_CHECKS = 4, 96
# It is fitted again when the experience has grown by this share, which is more for large systems.
_GROWTH = 0.4


@dataclass(frozen=True)
class LearnedMatch:
    """How the learned step has fared on the last 1,000 outcomes, before it was fitted to them."""

    corrects: tuple[str, ...]  # "reward" and state readings
    checked: int
    reward_error: float  # the mean absolute error
    state_error: float  # the same, in levels where they are listed
    changes: int  # of the plant, as far as it can tell


@dataclass
class Progress:
    """Counts of rows."""

    due: int = 2 * _LEAST_BETWEEN_CHECKS  # the length of `experience.steps` that calls for a check
    age: int = 0  # since the plant last changed
    tune_at: int = 0  # an age
    unfitted: int = 0
    is_doubted: bool = True  # False while the caller has seen the step function give each outcome


class Student:
    """`dynamics` is what to plan with. A `grid` lets it learn more than a few numbers."""

    def __init__(self, system: System, grid: Grid | None) -> None:
        for axis in system.state_space.axes:
            if axis.is_words and not system.step:
                what = f"with no step function, the number of words of {axis.name}"
                check_limit(what, axis.count, MOST_WORDS)
        self.system, self.grid, self.experience = system, grid, Experience(system)
        self._watch = Watch(system)
        self._start(ToldDynamics(system))

    def _start(self, told: ToldDynamics) -> None:
        self.told, self.progress = told, Progress(is_doubted=not self.system.step)
        self.prober = None if self.system.step or not self.grid else Prober.new(self.grid)
        choices = [Choice()] * (1 + self.system.state_space.width)
        self.adopt(self.fitted(self.experience.rows[:0], Effort.REPEAT, Settled(NONE, choices)))
        self.recent = np.empty(
            (2, 0, len(choices))
        )  # errors and surprises, as the model gives them

    def add(self, step: list[float]) -> None:
        """A row of experience, without its era."""
        self.experience.steps.append(step)
        if self.is_check_due():
            self.study()

    def add_rows(self, rows: Floats) -> None:
        """Many of them, which wait for `study`."""
        self.experience.gather()
        self.experience.add_rows(rows)

    def note_call(self, call: list[float], count: int) -> None:
        """The so-manieth live call of the user's functions."""
        self._watch.note(call, count)

    def doubt(self) -> None:
        """The latest step may not be as the step function says."""
        self.progress.is_doubted = True

    def strike(self, reward: float) -> None:
        self.experience.strike(reward)
        self.progress.unfitted += 1

    def notice_edits(self, count: int) -> bool:
        """Whether the user's functions have changed. What they now say is then heard first."""
        told = self._watch.edited(self.told, count)
        if told and self.system.step:
            self.experience.gather()
            self.experience.unread = 0
            self.experience.begin_era(0)
            self._start(told)
        elif told:
            self.told = told
            self.adopt(self.fitted(self.model.rows, Effort.REPEAT))
        return told is not None

    def is_check_due(self) -> bool:
        """Dreadful rewards that it did not foresee, one after another, cannot wait for a batch."""
        steps = self.experience.steps
        if len(steps) >= self.progress.due:
            return True
        if not self.is_learned or len(steps) < _LEAST_BETWEEN_CHECKS:
            return False
        latest, rewards = steps[-_LEAST_BETWEEN_CHECKS:], self.model.targets[0]
        margin = SIGMAS * rewards.size
        if any(
            reward >= rewards.centre - margin
            for reward in (x[self.experience.reward] for x in latest)
        ):
            return False
        return bool((self.model.errors(self.experience.with_era(latest))[0][:, 0] > margin).all())

    def study(self, at_once: bool = False) -> None:
        """Read the new experience."""
        experience, progress = self.experience, self.progress
        experience.gather()
        count, experience.unread = experience.unread, 0
        progress.age += count
        if progress.is_doubted or self.is_learned or at_once:
            progress.unfitted += count
            if count and (since := self._check(experience.rows[-count:])):
                self._weigh_change(since)
            if progress.unfitted and (at_once or self._is_stale()):
                is_tuning = at_once or progress.age >= progress.tune_at
                self._take(
                    self.fitted(experience.rows.copy(), Effort.TUNE if is_tuning else Effort.JUDGE),
                    is_tuning,
                )
        else:
            self._remember(np.zeros((2, count, self.recent.shape[2])))
        progress.is_doubted = not self.system.step_call
        progress.due = min(
            MOST_BETWEEN_CHECKS, max(_LEAST_BETWEEN_CHECKS, progress.age // PRIOR_ROWS)
        )

    def adopt(self, model: Model) -> None:
        self.model, self.is_learned = model, model.is_learned
        self.dynamics: Dynamics = model if model.is_learned else self.told

    def fitted(self, rows: Floats, effort: Effort, earlier: Settled | None = None) -> Model:
        return Model(
            self.told, self.grid, self.experience, rows, earlier or self.model.settled, effort
        )

    def summary(self) -> LearnedMatch | None:
        errors = self.recent[0][~np.isnan(self.recent[0][:, 0])]
        if not self.is_learned:
            return None
        names = ["reward", *(each.name for each in self.system.state_space.axes)]
        means = np.nansum(errors, axis=0) / np.maximum(1, (~np.isnan(errors)).sum(axis=0))
        return LearnedMatch(
            tuple(name for name, x in zip(names, self.model.corrected(), strict=True) if x),
            len(errors),
            float(means[0]) if len(errors) else np.nan,
            float(means[1:].sum()) if len(errors) else np.nan,
            self.experience.era,
        )

    def _is_stale(self) -> bool:
        """After a fit every pair is tabulated again, which a large system can seldom afford."""
        is_large = self.grid and self.grid.n_pairs > 2 * SMALL_SYSTEM
        fitted = min(3 * MOST_ROWS, max(0, self.progress.age - self.progress.unfitted))
        return self.progress.unfitted >= (2 if is_large else _GROWTH) * fitted

    def _check(self, rows: Floats) -> int:
        """If the errors have grown, the number of rows since they did."""
        if not (self.is_learned or self.system.step_call):
            return 0
        self._remember(np.array(self.model.errors(rows)))
        return _rows_since_a_change(self.recent[1])

    def _weigh_change(self, since: int) -> None:
        """Errors also grow where the model has never been, which calls for a fit and no new era."""
        self.recent[1, :-since] = np.nan
        model = self.fitted(self.experience.with_new_era(since), Effort.TUNE)
        if model.shows_change:
            self.experience.begin_era(since)
            self.progress.age, self.recent[1] = since, np.nan
            self._take(model, is_tuned=True)
        else:
            self._take(self.fitted(self.experience.rows.copy(), Effort.JUDGE), is_tuned=False)

    def _take(self, model: Model, is_tuned: bool) -> None:
        self.adopt(model)
        self.progress.unfitted = 0
        if is_tuned:
            self.progress.tune_at = self.progress.age + min(self.progress.age, 3 * MOST_ROWS)
        if any(each.process for each in model.targets):
            self.prober = Prober.of(model)
        elif self.system.step:
            self.prober = None

    def _remember(self, checked: Floats) -> None:
        self.recent = np.concatenate([self.recent, checked], axis=1)[:, -RECENT:]


def _rows_since_a_change(surprises: Floats) -> int:
    """By the likelihood ratio for a rise in the variance of some target's errors; 0 for none.

    It must stand out among all the places at which a change was sought.
    """
    is_known = ~np.isnan(surprises)
    # The cap keeps a rare event from counting as a change, and the floor a model that was exact.
    sums = np.cumsum(np.where(is_known, np.minimum(surprises, SIGMAS**2) + 0.5, 0), axis=0)
    before = np.cumsum(is_known, axis=0)
    after = before[-1] - before
    with np.errstate(divide="ignore", invalid="ignore"):
        early, late = sums / before, (sums[-1] - sums) / after
        evidence = before[-1] * np.log(early[-1]) - before * np.log(early) - after * np.log(late)
    is_rise = (np.minimum(before, after) >= 2 * _LEAST_BETWEEN_CHECKS) & (late > early)
    best = np.where(is_rise, evidence / 2, 0).max(axis=1)
    return len(best) - 1 - int(best.argmax()) if best.max() > np.log(RECENT) + SIGMAS**2 / 2 else 0
