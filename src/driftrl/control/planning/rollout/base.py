"""The base policy, which is linear in the state, the settings and the coming forecast.

All are measured in the unit's own scale, so one policy serves every unit. It is improved by the
natural policy gradient, from pairs of runs on the same path with opposite noise.
"""

from typing import Any

import numpy as np

from driftrl.agents.contract.invariants import like
from driftrl.control.constants import GOLDEN, ROUNDING, TINY
from driftrl.control.contracts import Question
from driftrl.control.planning.limits import Limits
from driftrl.control.planning.rollout.runs import Runs
from driftrl.control.planning.rollout.shape import Shape
from driftrl.control.planning.scenarios import scale_of, with_settings
from driftrl.core.arrays import Floats
from driftrl.systems.system import System

# A lesson is one step of the gradient, from so many pairs of runs.
_FIRST_LESSONS, _PLANS_PER_LESSON, PAIRS = 100, 2, 128
# In the unit's scale: the noise on actions, and a lesson's step.
NOISE, _STEP = 0.15, 0.1
# Lessons shrink as 1/(1 + lessons/_DECAY), but never so far that a change cannot be followed.
_DECAY, _LEAST_RATE, _RIDGE = 40, 0.06, 0.01
# Runs go on for so many steps after the last action of interest has come through.
TAIL = 6
# An action with an open end goes no further than this many scales.
_REACH = 4


class BasePolicy:
    """Its arrays are replaced and never changed, so a shallow copy may learn on its own."""

    def __init__(self, system: System, shape: Shape) -> None:
        self._limits, self._shape = Limits.of(system.action_space), shape
        self._n_seen = len(system.drivers) - len(system.inputs)
        self._has_inputs = bool(system.inputs)
        self._width, parts = system.state_space.width, system.action_space.width
        self._usual = np.array(list(system.settings.values()), np.float64)
        size = self._width + (shape.delay + 3) * len(system.drivers) + len(system.settings) + 1
        self.weights, self.moments = np.zeros((parts, size)), np.zeros((size, size))
        self.sizes = np.zeros((parts, 1))  # of recent gradients
        self.counts = np.zeros(2)  # of lessons, and of plans
        self.prices = np.zeros(len(system.constraints))  # the logarithms that it has learned for

    def stored(self) -> dict[str, Any]:
        return {x: getattr(self, x) for x in ("weights", "moments", "sizes", "counts", "prices")}

    def restore(self, stored: dict[str, Any]) -> None:
        for name, fresh in self.stored().items():
            like(stored[name], fresh, "the base policy")
            setattr(self, name, stored[name])

    def runs(self, question: Question, steps: int, count: int) -> Runs:
        return self._laid_out(question, steps, count)[0]

    def study(self, questions: list[Question]) -> None:
        lessons, plans = self.counts[0], self.counts[1] + len(questions)
        # The first lessons count most, and a mere guess at the inputs would teach it to do nothing.
        if not lessons and not questions[0].forecast.edition and self._has_inputs:
            return
        prices = np.mean([np.log(each.prices) for each in questions], axis=0)
        if (np.abs(prices - self.prices) > 1).any():
            self.prices, lessons = prices, min(lessons, _DECAY)
        # Lessons are many at first, and a fleet needs no more of them than its square root.
        first = _FIRST_LESSONS / (1 + lessons / _FIRST_LESSONS) ** 4
        owed = max(first, np.sqrt(len(questions)) / _PLANS_PER_LESSON)
        for lesson in range(int(owed) + (plans % _PLANS_PER_LESSON == 0)):
            lessons += 1
            self._improve(questions[int((lesson + plans) * GOLDEN % 1 * len(questions))], lessons)
        self.counts = np.array([lessons, plans])

    def _laid_out(self, question: Question, steps: int, count: int) -> tuple[Runs, float, Floats]:
        """With the unit's scale, and each step's features that do not depend on the state."""
        window, levers = self._shape.delay + 2, self._shape.levers
        paths = question.forecast.paths(steps + window - 1, count)
        means, spreads = paths.mean(axis=2), paths.std(axis=2)
        is_seen = np.arange(means.shape[1]) < self._n_seen
        units = np.abs(means).mean(axis=0) + spreads.mean(axis=0) * is_seen + TINY
        ahead, settings = np.arange(steps)[:, None] + np.arange(window), question.settings
        departures = (settings - self._usual) / (np.abs(settings) + np.abs(self._usual) + TINY)
        features = np.column_stack(
            [
                (means / units)[ahead].reshape(steps, -1),
                (spreads / units)[ahead].mean(axis=1),
                np.tile(departures, (steps, 1)),
                np.ones(steps),
            ]
        )
        scale = scale_of(paths, self._n_seen) or 1.0
        reach = _REACH * max(scale, np.abs(paths[:, self._n_seen :]).max(initial=0) / 2) / levers
        room = self._limits.high - self._limits.low
        reach = np.where(np.isfinite(room) | self._shape.has_setup, np.inf, reach)
        gains, rest = np.hsplit(self.weights / levers[:, None], [self._width])
        runs = Runs(
            question.dynamics,
            self._limits.within(reach, reach),
            question.prices,
            with_settings(paths[:steps], settings),
            gains,
            scale * features @ rest.T,
            np.minimum(scale / levers, room),
        )
        return runs, scale, features

    def _improve(self, question: Question, lessons: float) -> None:
        gradient, features = self._gradient(question, np.random.default_rng(int(lessons)))
        rate = max(_LEAST_RATE, 1 / (1 + lessons / _DECAY))
        moments = features @ features.T / features.shape[1]
        self.moments = self.moments + (moments - self.moments) * max(1 / lessons, rate / 2)
        natural = np.linalg.solve(self.moments + _RIDGE * np.eye(len(features)), gradient.T).T
        size = np.sqrt(np.abs((natural * gradient).sum(axis=1, keepdims=True)))
        self.sizes = self.sizes + (size - self.sizes) * max(1 / lessons, 0.2)
        step = _STEP * rate / (np.maximum(self.sizes, size) + TINY)
        self.weights = self.weights + step * natural

    def _gradient(self, question: Question, random: np.random.Generator) -> tuple[Floats, Floats]:
        """As [parts, features], and the features that it was taken at."""
        delay = self._shape.delay
        runs, scale, outside = self._laid_out(question, 4 * delay + TAIL, PAIRS)
        # The first steps only let the runs spread out from where the unit stands.
        shakes = random.standard_normal((2 * delay + 2, len(self.weights), PAIRS))
        shakes[:delay], rows = 0.0, slice(delay, len(shakes))
        sizes = np.maximum(NOISE * runs.scales, 0.5 * runs.limits.is_whole)[:, None]
        state, least = question.state, None
        if self._shape.has_setup.any():
            # Batches are chosen apart from it, so here a fixed cost is paid at every step, and no
            # batch that would outlast the runs is on hand.
            state = np.minimum(state, scale)
            least = np.where(self._shape.has_setup, ROUNDING, -np.inf)[:, None]
        start, noise = np.repeat(state[:, None], 2 * PAIRS, axis=1), np.dstack([shakes, -shakes])
        rewards, seen = runs.play(start, sizes * noise, least=least)
        to_go = (rewards[::-1, :PAIRS] - rewards[::-1, PAIRS:]).cumsum(axis=0)[::-1]
        states = np.array(seen[delay:]) / scale
        middles = (states[:, :, :PAIRS] + states[:, :, PAIRS:]) / 2
        both = np.concatenate([middles, np.repeat(outside[rows, :, None], PAIRS, axis=2)], axis=1)
        features = np.concatenate(both, axis=1)
        pushes = np.concatenate(to_go[rows, None] * shakes[rows], axis=1)
        # Far beyond a limit, a push outward changes nothing, and only one back is heeded.
        wanted = scale * self.weights @ features / self._shape.levers[:, None]
        inside = wanted.clip(runs.limits.low[:, None], runs.limits.high[:, None])
        back = np.trunc((inside - wanted) / sizes).clip(-1, 1)
        mean_back = (pushes * back).sum(axis=1) / (1 + np.abs(back).sum(axis=1))
        heeded = np.where(back, np.maximum(0, mean_back)[:, None] * back, pushes)
        return heeded @ features.T / features.shape[1], features
