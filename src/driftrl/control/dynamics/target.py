"""One target, the reward or a state reading, and the process that corrects the first guess at it.

The process learns the difference between the guess and what happened. It is used only if it
predicts rows that it was not fitted to clearly better than the step function does.
"""

from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from driftrl.control.constants import SAMPLE, SIGMAS, TINY
from driftrl.control.dynamics.coordinates import spread_of
from driftrl.control.dynamics.process import Process, Sample, tuned
from driftrl.core.arrays import Bools, Floats
from driftrl.systems.grid import Grid
from driftrl.systems.space import SAME

SLIGHT = 0.03  # of a target's spread
NOISY_LEVELS = 0.2
_BETTER = 0.1  # than the best reward so far, as a share of their range


class Effort(Enum):
    REPEAT = auto()  # the choices of an earlier fit to the same rows
    JUDGE = auto()  # afresh which targets to correct
    TUNE = auto()  # the settings as well


class Choice(NamedTuple):
    """What tuning settled for one target. With the rows, that fixes the model."""

    settings: Floats | None = None
    is_used: bool = False


class _Fit(NamedTuple):
    choice: Choice
    process: Process
    errors: Floats  # held out


@dataclass
class Target:
    """Its methods take `shared`, the coordinates of some rows, and what the guess `said` there."""

    grid: Grid | None  # with none, only the errors are measured
    is_word: Bools  # of each state reading, and then of each part of the action
    era: int
    index: int  # 0 for the reward, and then the state readings
    choice: Choice
    size: float = 1.0  # the spread of what happened
    noise: float = 0.0  # the variance of the errors that no more experience would remove
    centre: float = 0.0
    bounds: tuple[float, float] = (-np.inf, np.inf)  # a little beyond all that happened
    process: Process | None = None
    is_rounded: bool = False
    shows_change: bool = False

    @property
    def has_step(self) -> bool:
        return self.grid is None or bool(self.grid.system.step)

    def mean(self, shared: Floats, said: Floats, reach: Floats) -> Floats:
        """`reach` is the largest size that each outside reading has had, as a factor."""
        assert self.process
        assert self.grid
        mean = said + self.process.mean(shared)
        if self.index and self.is_word[self.index - 1]:
            mean = np.maximum(mean, TINY)
            return mean / mean.sum(axis=1, keepdims=True)
        if self.index:
            mean = np.clip(mean, 0, self.grid.sizes[self.index - 1] - 1)
            return np.rint(mean) if self.is_rounded else mean
        # A planner would chase a wild guess, so only unheard-of readings may promise as much.
        # Without these bounds, a mobile link with no step function loses twice as much.
        factors = np.abs(shared[:, shared.shape[1] - len(reach) :]) / reach
        beyond = factors.max(axis=1, initial=1, keepdims=True) ** 2
        low, high = (self.centre + beyond * (each - self.centre) for each in self.bounds)
        if self.has_step:
            low, high = np.minimum(low, said), np.maximum(high, said)
        return np.clip(mean, low, high)

    def fit(
        self, shared: Floats, said: Floats, seen: Floats, is_present: Bools, *, effort: Effort
    ) -> Floats:
        """Return each row's held-out error."""
        misses, has_step = seen - said, self.has_step
        self.size, self.centre = spread_of(seen), float(seen.mean())
        self.noise = float((misses[is_present] ** 2).sum() / max(1, misses[is_present].size))
        width = float(np.ptp(seen))
        self.bounds = seen.min() - width, seen.max() + _BETTER * width
        choice = self.choice
        if has_step and (np.abs(misses[is_present]) <= SAME * np.abs(seen).max()).all():
            self.choice = choice._replace(is_used=False)
            self.shows_change |= choice.is_used
            return misses[:, 0]
        if self.grid is None or (effort is Effort.REPEAT and not choice.is_used):
            return misses[:, 0]

        def squares(errors: Floats) -> Floats:
            return ((errors[is_present] / self.size) ** 2).sum(axis=1)

        fit = self._attempt(shared, said, seen, choice, is_tuning=effort is Effort.TUNE)
        is_used = effort is Effort.REPEAT or not has_step
        is_used = is_used or _is_better(squares(misses), squares(fit.errors), choice.is_used)
        self.choice = fit.choice._replace(is_used=is_used)
        process, errors = fit.process, fit.errors
        if not is_present.all():
            then = shared[~is_present][-SAMPLE:]
            now = then.copy()
            now[:, len(self.is_word)] = self.era
            shift = np.mean((process.mean(now) - process.mean(then)) ** 2)
            slight = (SLIGHT * self.size) ** 2 + np.mean(errors[~is_present] ** 2) / 2
            self.shows_change |= bool(shift > slight)
        if is_used:
            self.process, self.noise = process, process.noise
            if self.index and seen.shape[1] == 1 and not (seen % 1).any():
                is_sure = process.noise < (NOISY_LEVELS / 2) ** 2
                self.is_rounded = is_sure and (np.rint(errors) ** 2).sum() <= (errors**2).sum()
        return errors[:, 0]

    def _attempt(
        self, shared: Floats, said: Floats, seen: Floats, choice: Choice, is_tuning: bool
    ) -> _Fit:
        points, left = shared, seen - said
        n_numbers = (points.shape[1] - len(self.is_word) - 1) // 2
        # A group is one era's rows with about the same state and action.
        axes = len(self.is_word)
        cells = np.rint(np.column_stack([shared[:, :axes] * 2, shared[:, axes]]))
        groups = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
        is_word = np.array([*self.is_word, True, *[False] * n_numbers])
        sample = Sample.of(points, is_word, left, groups)
        settings = choice.settings
        if settings is None or len(settings) != len(sample.prior()[0]):
            settings = tuned(sample, None)
        elif is_tuning:
            settings = tuned(sample, settings)
        process = Process(sample, settings)
        return _Fit(
            choice._replace(settings=settings), process, process.held_out_errors(sample, left)
        )


def _is_better(before: Floats, after: Floats, is_used: bool) -> bool:
    """By the squared errors of the step function, and of its correction.

    Less is asked of a correction that is in use, so that plans do not flit between the two.
    """
    gains = before - after
    return bool(gains.sum() > (1 if is_used else SIGMAS) * np.sqrt(gains @ gains))
