"""The dynamics as experience has corrected them.

The first guess is the step function, calibrated, or else that nothing changes. Where the states and
actions can be listed, a Gaussian process then corrects each *target*: the reward, and each state
reading. What the guess *says* of a target is its mean or, of a word, the chance of each.
"""

from typing import Any, NamedTuple

import numpy as np

from driftrl.control.constants import PRIOR_ROWS, SAMPLE
from driftrl.control.contracts import Dynamics
from driftrl.control.dynamics.calibration import NONE, Calibrated, Calibration, calibrate
from driftrl.control.dynamics.coordinates import Warp, spread_of
from driftrl.control.dynamics.experience import Experience
from driftrl.control.dynamics.slips import are_slips
from driftrl.control.dynamics.spread import Spread
from driftrl.control.dynamics.target import NOISY_LEVELS, SLIGHT, Choice, Effort, Target
from driftrl.control.dynamics.told import ToldDynamics, split_calls
from driftrl.core.arrays import Floats
from driftrl.systems.batches import AFTER, CHANCE, REWARD, Moves
from driftrl.systems.grid import Grid

MOST_WORDS = 256
_LEAST_ROWS = 4
_BUDGET = 200_000  # the calls that a process answers in a second
# The planner asks about every pair, so a large system affords fewer outcomes.
_MOST_SHIFTS, _MOST_OUTCOMES, _OUTCOMES_BY_PAIRS = 5, 16, 80_000


class Settled(NamedTuple):
    """What fitting chose. With the rows, that fixes the model."""

    calibration: Calibration
    choices: list[Choice]


class Model:
    """Fitted to `rows`. `shows_change` says that the last era's rows conflict with earlier ones."""

    def __init__(
        self,
        told: ToldDynamics,
        grid: Grid | None,
        experience: Experience,
        rows: Floats,
        earlier: Settled,
        effort: Effort,
    ) -> None:
        system = self.system = told.system
        self.told, self.grid, self._experience = told, grid, experience
        self.rows, self.era = rows, int(rows[:, -1].max(initial=0))
        self._spread: tuple[Spread, list[int], Floats] | None = None
        # A driver that is hardly ever reported can only count as chance.
        self._is_read = (
            (PRIOR_ROWS * np.isfinite(rows[:, experience.given]).sum(axis=0) >= len(rows))
            | bool(system.step)
            if len(rows)
            else np.ones(len(system.given), np.bool_)
        )
        self._guess: Dynamics = told
        self.calibration = (
            earlier.calibration
            if effort is Effort.REPEAT
            else self._calibrated(earlier.calibration)
        )
        if self.is_calibrated:
            self._guess = Calibrated(told, self.calibration)
        is_word = np.append(system.state_space.is_words, system.action_space.is_words)
        about = grid, is_word, self.era
        self.targets = [Target(*about, index, each) for index, each in enumerate(earlier.choices)]
        rows, said = self._believed(rows)
        if len(rows) >= _LEAST_ROWS:
            self._fit(rows, said, effort)
        self._has_process = any(each.process for each in self.targets)
        self.shows_change = any(each.shows_change for each in self.targets)
        self.shows_change |= self.calibration.factors.keys() != earlier.calibration.factors.keys()
        self.is_compiled = told.is_compiled
        self.budget = _BUDGET if self._has_process else told.budget

    @property
    def is_calibrated(self) -> bool:
        return bool(self.calibration.factors or self.calibration.terms.size)

    @property
    def is_learned(self) -> bool:
        return self._has_process or self.is_calibrated

    @property
    def settled(self) -> Settled:
        return Settled(self.calibration, [each.choice for each in self.targets])

    def __call__(self, states: Floats, actions: Floats, given: Floats) -> Moves:
        moves = self._guess(states, actions, given)
        if not self._has_process:
            return moves
        count, given = states.shape[1], np.broadcast_to(given, (*given.shape[:2], states.shape[1]))
        calls = np.vstack(
            [np.tile(np.vstack([states, actions]), len(given)), np.concatenate(given, axis=1)]
        ).T
        outcomes = self._corrected(calls, np.concatenate(moves.outcomes, axis=-1))
        outcomes = outcomes.reshape(*outcomes.shape[:2], len(given), count)
        return Moves(np.ascontiguousarray(np.moveaxis(outcomes, 2, 0)), moves.checks)

    def corrected(self) -> Any:
        """For each target, whether it is no longer as the step function says."""
        is_corrected = np.array([bool(each.process) for each in self.targets])
        if self.is_calibrated:
            calls = split_calls(
                self.system, np.nan_to_num(self.rows[-SAMPLE:, : self._experience.reward]).T
            )
            told, found = (
                np.vstack([x.reward, x.after[0]]) for x in (self.told(*calls), self._guess(*calls))
            )
            is_corrected |= ~np.isclose(told, found, equal_nan=True).all(axis=1)
        return is_corrected

    def errors(self, rows: Floats) -> tuple[Floats, Floats]:
        """[rows, targets]: the size of each error, and its square over its expected square."""
        sizes, surprises = np.full((2, len(rows), len(self.targets)), np.nan)
        is_usable, said = self._usable(rows)
        if not is_usable.any():
            return sizes, surprises
        rows = rows[is_usable]
        shared = self._shared(rows) if self._has_process else rows
        for index, seen in enumerate(self._seen(rows)):
            target = self.targets[index]
            mean = target.mean(shared, said[index], self._reach) if target.process else said[index]
            squares = ((seen - mean) ** 2).mean(axis=1)
            expected = np.full(len(rows), target.noise + (SLIGHT * target.size) ** 2)
            if target.process and (is_large := squares > expected).any():
                expected[is_large] += target.process.variance(shared[is_large])
            sizes[is_usable, index] = np.abs(seen - mean).sum(axis=1) / min(2, seen.shape[1])
            surprises[is_usable, index] = squares / expected
        return sizes, surprises

    def doubt(self, calls: Floats) -> Floats:
        """How unsure the targets' means are at these rows, in units of their spreads."""
        total, is_usable = np.zeros(len(calls)), self._usable(calls)[0]
        for target in self.targets:
            if target.process and is_usable.any():
                points = self._shared(calls[is_usable])
                total[is_usable] += target.process.variance(points) / target.size**2
        return np.sqrt(total)

    def places(self, calls: Floats) -> Floats:
        """The state and the action of rows as coordinates, which span 3 across their levels."""
        found = []
        for axis, values in zip(
            self.system.state_space.axes + self.system.action_space.axes, calls.T, strict=False
        ):
            levels = np.sort(axis.points())
            positions = np.interp(values, levels, np.arange(len(levels)))
            span = max(1, len(levels) - 1)
            found.append(values if axis.is_words else 3 * (positions / span - 0.5))
        return np.column_stack(found)

    def _calibrated(self, earlier: Calibration) -> Calibration:
        rows = self._believed(self.rows[self.rows[:, -1] == self.era])[0]
        reward = self._experience.reward
        if not self.system.step or len(rows) < 2 * PRIOR_ROWS:
            return NONE
        return calibrate(
            self.told, rows[:, :reward].T, rows[:, reward:-1].T, earlier, self.grid is None
        )

    def _usable(self, rows: Floats) -> tuple[Any, list[Floats]]:
        """Which have their drivers and do not make the guess fail, and what it says of those."""
        is_usable = ~np.isnan(rows[:, self._experience.given][:, self._is_read].sum(axis=1))
        width = AFTER + self.system.state_space.width
        outcomes = np.empty((1, width, 0))
        if is_usable.any():
            calls = np.nan_to_num(rows[is_usable, : self._experience.reward]).T
            outcomes = self._guess(*split_calls(self.system, calls)).outcomes[0]
        is_usable[is_usable] = is_sound = np.isfinite(outcomes).all(axis=(0, 1))
        return is_usable, self._said(outcomes[:, :, is_sound])

    def _believed(self, rows: Floats) -> tuple[Floats, list[Floats]]:
        """The usable rows less the slips, one of which would outweigh all the others."""
        is_usable, said = self._usable(rows)
        rows = rows[is_usable]
        is_kept = ~are_slips(
            rows[:, self._experience.given], said[0][:, 0], rows[:, self._experience.reward]
        )
        return rows[is_kept], [each[is_kept] for each in said]

    def _said(self, outcomes: Floats) -> list[Floats]:
        each = [[x[CHANCE][:, None] * part for part in self._encoded(x[REWARD:])] for x in outcomes]
        return [np.sum(parts, axis=0) for parts in zip(*each, strict=True)]

    def _seen(self, rows: Floats) -> list[Floats]:
        return self._encoded(rows[:, self._experience.reward : -1].T)

    def _encoded(self, results: Floats) -> list[Floats]:
        """From the reward and the next state: a listed state is measured in levels."""
        after = self.grid.positions(results[1:]) if self.grid else results[1:]
        found = [
            each[:, None] for each in (results[0], *np.where(np.isnan(results[1:]), np.nan, after))
        ]
        for axis in np.flatnonzero(self.system.state_space.is_words):
            column = found[axis + 1]
            words = np.arange(min(self.system.state_space.axes[axis].count, MOST_WORDS))
            found[axis + 1] = np.where(np.isnan(column), np.nan, column == words)
        return found

    def _fit(self, rows: Floats, said: list[Floats], effort: Effort) -> None:
        shared, is_present, space = rows, rows[:, -1] == self.era, self.system.state_space
        if self.grid:
            drivers = rows[:, self._experience.given][:, self._is_read].T
            self._scales = [(Warp.of(each), each.mean(), spread_of(each)) for each in drivers]
            shared = self._shared(rows)
            shared[:, self._experience.action.stop] = rows[:, -1]
            self._reach = np.abs(shared[:, shared.shape[1] - len(drivers) :]).max(axis=0).clip(1)
        errors = np.full((len(rows), len(self.targets)), np.nan)
        for index, seen in enumerate(self._seen(rows)):
            is_seen = ~np.isnan(seen[:, 0])
            is_wordy = (
                index and space.is_words[index - 1] and space.axes[index - 1].count > MOST_WORDS
            )
            if is_seen.sum() >= _LEAST_ROWS and not is_wordy:
                parts: Any = (each[is_seen] for each in (shared, said[index], seen, is_present))
                errors[is_seen, index] = self.targets[index].fit(*parts, effort=effort)
        noisy = [
            (axis, each.process)
            for axis, each in enumerate(self.targets[1:])
            if each.process and not space.is_words[axis] and each.noise > NOISY_LEVELS**2
        ]
        axes = [axis for axis, _ in noisy]
        errors = errors[:, 1:][:, axes]
        is_known = ~np.isnan(errors).any(axis=1) & is_present
        if noisy and self._most_outcomes() > 1 and is_known.sum() >= _LEAST_ROWS:
            relevance = np.max(
                [each.relevance[: self._experience.action.stop] for _, each in noisy], axis=0
            )
            places = shared[is_known, : len(relevance)] * relevance
            self._spread = (
                Spread.of(places, errors[is_known], min(_MOST_SHIFTS, self._most_outcomes())),
                axes,
                relevance,
            )

    def _most_outcomes(self) -> int:
        assert self.grid
        return min(_MOST_OUTCOMES, max(1, _OUTCOMES_BY_PAIRS // self.grid.n_pairs))

    def _shared(self, calls: Floats) -> Floats:
        """The state, the action, the era, and the drivers as coordinates and as factors."""
        both = list(
            zip(self._scales, calls[:, self._experience.given][:, self._is_read].T, strict=True)
        )
        return np.column_stack(
            [
                self.places(calls),
                np.full(len(calls), self.era),
                *(warp(column) for (warp, _, _), column in both),
                *((column - mean) / spread for (_, mean, spread), column in both),
            ]
        )

    def _corrected(self, calls: Floats, outcomes: Floats) -> Floats:
        """For rows of calls, and the guess's outcomes [outcomes, (chance, reward, state),
        calls]."""
        assert self.grid
        grid, is_failed = self.grid, ~np.isfinite(outcomes).all(axis=(0, 1))
        outcomes = np.nan_to_num(outcomes, posinf=0, neginf=0)
        said, shared, words = self._said(outcomes), self._shared(calls), []
        outcomes[:, AFTER:] = [grid.positions(each[AFTER:]) for each in outcomes]
        for index, target in enumerate(self.targets):
            if target.process:
                mean = target.mean(shared, said[index], self._reach)
                if index == 0:
                    outcomes[:, REWARD] += (mean - said[0])[:, 0]
                elif self.system.state_space.is_words[index - 1]:
                    words.append((index - 1, mean.T))
                else:
                    outcomes[:, REWARD + index] = mean[:, 0]
        most = max(self._most_outcomes(), len(outcomes))
        if self._spread:
            spread, axes, relevance = self._spread
            chances, shifts = spread.at(shared[:, : len(relevance)] * relevance)
            outcomes, which = _branched(outcomes, chances.T, most)
            outcomes[:, AFTER + np.array(axes)] += shifts[np.arange(len(calls)), which].swapaxes(
                1, 2
            )
        for axis, chances in words:
            outcomes, outcomes_words = _branched(outcomes, chances, max(2, most))
            outcomes[:, AFTER + axis] = outcomes_words
        for axis, levels in enumerate(grid.levels):
            outcomes[:, AFTER + axis] = np.interp(
                outcomes[:, AFTER + axis], np.arange(len(levels)), levels
            )
        outcomes[:, REWARD, is_failed] = np.nan
        return outcomes


def _branched(outcomes: Floats, chances: Floats, most: int) -> tuple[Floats, Any]:
    """Split each outcome by `chances` [branches, calls], keeping a call's `most` likeliest."""
    joint = (outcomes[:, None, CHANCE] * chances).reshape(-1, chances.shape[1])
    kept = np.argsort(-joint, axis=0, kind="stable")[:most]
    parent, branch = np.divmod(kept, len(chances))
    found = np.take_along_axis(outcomes, parent[:, None], axis=0)
    chance = np.take_along_axis(joint, kept, axis=0)
    found[:, CHANCE] = chance / chance.sum(axis=0)
    return found, branch
