"""A controller's units as an operator sees them: who runs each, and what is wrong with it."""

import math
from collections.abc import Mapping
from contextlib import suppress
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from driftrl.control.forecasting.history import INSTANT
from driftrl.control.keeping import Backstage
from driftrl.control.planning.prices import SIZE, STEPS, TOTAL, new_sums
from driftrl.control.reporting import guard_records
from driftrl.control.units import Decision, Unit
from driftrl.core.arrays import Bools, Floats
from driftrl.core.errors import InputError
from driftrl.guard import guard as turns

# The gravest first, each with the words that a list has room for.
TROUBLES = {
    "step": "the step function misses",
    "constraint": "a constraint is broken",
    "outcomes": "outcomes do not come",
    "silent": "silent",
    "disputed": "an outcome is disputed",
    "outside_limits": "outside its limits",
    "losing": "losing to the rule",
    "held_back": "held back",
    "overridden": "overridden",
}
_BITS = 1 << np.arange(len(TROUBLES))[::-1]
_MOST_MISSED = 0.1  # of a unit's latest outcomes
_RECENT_ROUNDS, _MOST_LOST = 200, 2  # outcomes that were given up in so many rounds of the fleet
_SILENT_ROUNDS = 5
_LEAST_LOSING_STEPS = 48  # since a learner may buy before it sells


class UnitRow(NamedTuple):
    unit: str
    troubles: tuple[str, ...]
    in_control: str
    paused: bool
    gain: float | None
    reward: float
    decisions: int
    pending: int
    step_missed: float  # the share of its latest outcomes that the step function did not give


class Survey(Backstage):
    @property
    def date(self) -> float | None:
        """The latest decision's, in seconds by its own wall clock, if it had one."""
        time = self._loop.learner.time
        return time.moment.wall if time.is_date else None

    @property
    def takes_times(self) -> bool:
        """The first decision or log settles that."""
        forecaster = self._loop.learner.forecaster
        return forecaster.is_timed or not forecaster.places

    def latest_decision(self, name: str) -> Decision | None:
        last = self._loop.fleet.units[name].last
        return Decision(*last[:3]) if last else None

    def next_readings(self, name: str, reported: Mapping[str, Any]) -> dict[str, Any]:
        """For a unit that has decided. Its state is as reported, or else by the step function."""
        system, unit = self._loop.system, self._loop.fleet.units[name]
        assert unit.last
        _, action, _, readings = unit.last
        entry, after = unit.queue[-1] if unit.queue else None, dict[str, Any]()
        if unit.expected and entry is None:
            after = unit.expected[0]
        elif system.step and entry and entry.readings:
            usual = dict(zip(system.given, system.trial_point.tolist(), strict=True)) | unit.latest
            with suppress(InputError):
                chances = system.outcomes(usual | entry.readings | dict(system.parts_of(action)))
                after = max(chances, key=lambda each: each[0])[2]
        known = readings | after | {x: y for x, y in reported.items() if y is not None}
        return {x: known.get(x) for x in system.state} | dict.fromkeys(system.signals)

    def broken_constraints(self, name: str | None) -> list[str]:
        unit = None if name is None else self._loop.fleet.units[name]
        sums = unit.sums if unit else self._loop.learner.pooled_sums
        names = self._loop.system.constraints
        return [] if sums is None else [x for x, y in zip(names, _broken(sums), strict=True) if y]

    def rows(self, only: str | None = None) -> list[UnitRow]:
        """The worst first: by their troubles, and then by the least gain."""
        loop, fleet = self._loop, self._loop.fleet
        if not (names := list(fleet.units) if only is None else [only]):
            return []
        units, records = [fleet.units[x] for x in names], guard_records(loop, names)
        turn, gain = records["turn"], records["gain"]
        is_paused = turn == turns.PAUSED
        is_moot = is_paused & (records["override"] == turns.TOOK_THE_RULES)
        override = np.where(is_moot, turns.FOLLOWED, records["override"])
        misses, rewards = np.array([x.misses for x in units]), [x.reward for x in units]
        disputed = {each.unit for each in loop.accounts.disputes.values()}
        is_behind = (records["steps"] >= _LEAST_LOSING_STEPS) & (gain < -records["allowance"])
        found = {
            "step": (misses > _MOST_MISSED) & (not self.is_noise),
            "constraint": self._break_constraints(units),
            "outcomes": [bool(x.waiting) and self._lacks_outcomes(x) for x in units],
            "silent": self._are_silent(units) & (fleet.all_paused | ~is_paused),
            "disputed": [name in disputed for name in names],
            "outside_limits": turn == turns.OUTSIDE,
            "losing": is_behind & ~is_paused,
            "held_back": np.isin(turn, (turns.SPENT, turns.OUTSTANDING)),
            "overridden": override != turns.FOLLOWED,
        }
        # A bit for each trouble, with the gravest as the highest.
        codes = _BITS @ np.array([found[kind] for kind in TROUBLES])
        troubles = {x: tuple(compress(TROUBLES, x & _BITS)) for x in set(codes.tolist())}
        decided = np.where((turn == turns.LEARNER) | (not loop.rule), "learner", "rule")
        columns = (
            names,
            map(troubles.get, codes.tolist()),
            np.choose(override, [decided, "rule", "operator"]).tolist(),
            is_paused.tolist(),
            gain.tolist() if loop.rule else [None] * len(names),
            rewards,
            [x.decisions for x in units],
            [len(x.waiting) for x in units],
            misses.tolist(),
        )
        rows = list(map(UnitRow._make, zip(*columns, strict=True)))
        order = np.lexsort([np.array(names), gain if loop.rule else np.array(rewards), -codes])
        return [rows[place] for place in order.tolist()]

    @property
    def is_noise(self) -> bool:
        """Whether the step function misses only the reward, nearly always, and is right on
        average."""
        tally = self._loop.accounts.tally
        chance = 4 * tally.reward_error / math.sqrt(max(1, min(tally.checked, 1000)))
        is_centred = abs(tally.reward_bias) < min(chance, tally.reward_error / 2)
        return tally.matched < 0.5 and tally.state_error < 1e-3 and is_centred

    def _break_constraints(self, units: list[Unit]) -> Bools:
        if not (count := len(self._loop.system.constraints)):
            return np.zeros(len(units), np.bool_)
        blank = new_sums(count)
        sums = np.stack([blank if x.sums is None else x.sums for x in units], axis=1)
        return _broken(sums).any(axis=1)

    def _lacks_outcomes(self, unit: Unit) -> bool:
        loop, awaited = self._loop, len(unit.queue) - unit.observed
        if awaited > loop.outcomes.patience or len(unit.waiting) - awaited <= _MOST_LOST:
            return awaited > loop.outcomes.patience
        since = loop.decisions - _RECENT_ROUNDS * len(loop.fleet.units)
        return sum(id > since for id in unit.waiting) - awaited > _MOST_LOST

    def _are_silent(self, units: list[Unit]) -> Bools:
        """Whether the others have gone on without each, for longer than its own usual gaps."""
        loop, learner = self._loop, self._loop.learner
        ids = np.array([x.last[0] if x.last else math.nan for x in units])
        if not learner.forecaster.is_timed:
            # As many decisions of the others as would fall in one of its gaps.
            gaps = np.fmax(len(loop.fleet.units), ids / [x.decisions or 1 for x in units])
            return loop.decisions - ids > _SILENT_ROUNDS * gaps
        lasts = [x.rows[-1, INSTANT] if x.count else math.nan for x in (y.history for y in units)]
        quiet = learner.time.moment.instant - np.array(lasts)
        is_silent = (quiet > _SILENT_ROUNDS * learner.forecaster.cycle.pace) & (ids >= 0)
        for place in np.flatnonzero(is_silent):
            instants = units[place].history.rows[-_RECENT_ROUNDS:, INSTANT]
            is_silent[place] = quiet[place] > 2 * np.diff(instants).max(initial=0)
        return is_silent


def _broken(sums: Floats) -> Any:
    """A constraint that is just met has a sum that wanders as the root of its steps."""
    return sums[TOTAL] * np.sqrt(sums[STEPS]) > 3 * sums[SIZE]
