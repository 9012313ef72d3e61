"""The planner for several stores that meet in the reward: batteries, tanks, reservoirs.

Each coming step has a *course*, the state that the plan expects there. Its curves are backed up
along lines through that state, one for each number, so the work grows with their count and not with
their product. The last step takes its curves from a cycle before, which carries a plan's values on
beyond its horizon.
"""

import math
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from driftrl.control.constants import PATHS, TINY
from driftrl.control.contracts import Question
from driftrl.control.planning.additive.curves import KNOTS, fit_curves, place_knots
from driftrl.control.planning.additive.search import Search
from driftrl.control.planning.horizon import depth_to_plan, fresh_leads, horizon_of
from driftrl.control.planning.limits import Limits
from driftrl.control.planning.scenarios import SCENARIOS, fewer, scale_of, with_settings
from driftrl.core.arrays import Floats
from driftrl.systems.system import System

# The paths are reduced to a few scenarios, which are grouped by what is seen before acting.
_GROUPS = 3
# Later steps start from their last plan's actions, so a few rounds of search serve.
_ROUNDS, _ROUNDS_NOW = 4, 10
_LEAST_HORIZON = 12
# Curves span this many times the extent of the course, within the limits.
_REACH = 2.0


class Memory(NamedTuple):
    """Views of one vector. The rows of the last three are leads."""

    clock: Floats  # the unit's step, and the last that has been planned
    extent: Floats  # [(below, above) the origin, the state's numbers and then the action's]
    course: Floats
    curves: Floats
    actions: Floats  # the best at each knot, and then on the course

    @staticmethod
    def shapes(steps: int, width: int, parts: int) -> list[tuple[int, ...]]:
        by_lead = (width,), (width, 2, KNOTS), (parts, width * KNOTS + 1)
        return [(2,), (2, width + parts), *((steps, *each) for each in by_lead)]

    @staticmethod
    def over(vector: Floats, width: int, parts: int) -> "Memory":
        fixed, one = (sum(map(math.prod, Memory.shapes(steps, width, parts))) for steps in (0, 1))
        shapes = Memory.shapes(int((len(vector) - fixed) // (one - fixed)), width, parts)
        pieces = zip(accumulate(map(math.prod, shapes)), shapes, strict=True)
        return Memory._make(vector[end - math.prod(x) : end].reshape(x) for end, x in pieces)


class AdditivePolicy(NamedTuple):
    action: Floats
    memory: Floats
    held: Memory
    search: Search
    period: int

    def act(self, lead: int, states: Floats, given: Floats) -> Floats:
        while lead + 1 >= len(self.held.curves):
            lead -= self.period or 1
        start = np.repeat(self.held.actions[lead, :, -1:], states.shape[1], axis=1)
        return self.search.best(states, start, given, self.held.curves[lead + 1], _ROUNDS_NOW)[0]


class AdditivePlanner:
    """It keeps nothing of its own, so threads may share it."""

    def __init__(self, system: System) -> None:
        self._states, self._actions = Limits.of(system.state_space), Limits.of(system.action_space)
        self._n_seen = len(system.drivers) - len(system.inputs)
        self._width, self._parts = system.state_space.width, system.action_space.width
        both = self._states, self._actions
        self._origin = np.concatenate([each.origin() for each in both])
        self._room = np.hstack([[x.origin() - x.low, x.high - x.origin()] for x in both])
        self._is_open = np.isinf(self._room)

    def plan(self, question: Question) -> AdditivePolicy:
        if question.memory is None:
            # The scale of each range, and the values beyond the horizon, take a few passes to find.
            question = question._replace(memory=self._first_memory(question))
            for _ in range(2):
                question = question._replace(memory=self._pass(question, 0, True).memory)
            return self._pass(question, 0, True)
        return self._pass(question, question.forecast.elapsed, False)

    def _first_memory(self, question: Question) -> Floats:
        shapes = Memory.shapes(1, self._width, self._parts)
        vector = np.zeros(sum(map(math.prod, shapes)))
        held = Memory.over(vector, self._width, self._parts)
        scale = scale_of(question.forecast.paths(2, PATHS), self._n_seen)
        held.extent[:] = np.where(np.isfinite(self._room), self._room / _REACH, scale or 1.0)
        held.course[:], held.actions[:] = question.state, self._origin[self._width :, None]
        return vector

    def _pass(self, question: Question, elapsed: int, is_first: bool) -> AdditivePolicy:
        assert question.memory is not None
        forecast, state, period = question.forecast, question.state, round(question.forecast.period)
        old = Memory.over(question.memory, self._width, self._parts)
        horizon = horizon_of(
            forecast.period, max(forecast.reach, len(old.curves) - 2), _LEAST_HORIZON
        )
        leads, cycle = np.arange(horizon + 2) + elapsed, period if period < len(old.curves) else 0
        beyond = np.maximum(0, leads - len(old.curves) + 1)
        leads -= -(-beyond // (cycle or 1)) * (cycle or 1)
        vector = np.concatenate(
            [old.clock, old.extent.ravel(), *(each[leads].ravel() for each in old[2:])]
        )
        held, now = Memory.over(vector, self._width, self._parts), int(old.clock[0]) + elapsed
        fresh = fresh_leads(horizon * max(1, self._width))
        depth = depth_to_plan(now, int(old.clock[1]) * (not is_first), horizon, fresh, forecast)
        held.clock[:] = now, max(old.clock[1], now + depth)
        if is_full := depth == horizon:
            held.curves[-1] = held.curves[-1 - (period if 0 < period <= horizon else 1)]
        self._widen(held, np.append(state, self._origin[self._width :])[None])
        reach = _REACH * held.extent + np.append(self._states.is_whole, self._actions.is_whole)
        box = self._states.within(*reach[:, : self._width])
        search = Search(
            question.dynamics, self._actions.within(*reach[:, self._width :]), question.prices
        )
        drivers = forecast.paths(depth + 1, 2 * PATHS)
        paths = with_settings(drivers, question.settings)
        scenarios = fewer(paths, SCENARIOS)
        held.course[0] = state
        for lead in range(depth, 0, -1):
            self._back_up(search, box, held, lead, scenarios[lead])
        starts = np.column_stack(
            [
                held.actions[0, :, -1],
                search.limits.low,
                (search.limits.low + search.limits.high) / 2,
            ]
        )
        here = np.repeat(state[:, None], 3, axis=1)
        given = fewer(paths[:1], PATHS)[0, :, :, None]
        actions, worth = search.best(here, starts, given, held.curves[1], _ROUNDS_NOW)
        held.actions[0, :, -1] = actions[:, worth.argmax()]
        before = held.course.copy()
        self._follow(search, held, scenarios, depth if is_full else 0)
        # Curves hold only near the old course, so a new one that went all the way would overshoot.
        held.course[2:] += (not is_first) * (before - held.course)[2:] / 2
        if is_full:
            least = self._is_open * scale_of(drivers, self._n_seen)
            held.extent[:] = np.maximum(held.extent / 2, least)
            self._widen(held, np.hstack([held.course, held.actions[:, :, -1]]))
        return AdditivePolicy(held.actions[0, :, -1].copy(), vector, held, search, period)

    def _widen(self, held: Memory, visited: Floats) -> None:
        sides = self._origin - visited.min(axis=0), visited.max(axis=0) - self._origin
        np.maximum(held.extent, sides, out=held.extent)

    def _back_up(
        self, search: Search, box: Limits, held: Memory, lead: int, scenarios: Floats
    ) -> None:
        states = np.empty((self._width, self._width * KNOTS + 1))
        placed = box, held.course[lead], held.curves[lead], states
        place_knots.bound(*placed)(*placed)
        worth = np.zeros(states.shape[1])
        for group in self._groups(scenarios):
            held.actions[lead], found = search.best(
                states, held.actions[lead], group[:, :, None], held.curves[lead + 1], _ROUNDS
            )
            worth += found * len(group) / len(scenarios)
        fit_curves.bound(worth, held.curves[lead])(worth, held.curves[lead])
        if lead + 1 < len(held.course):
            self._move(search, held, lead, scenarios)

    def _groups(self, scenarios: Floats) -> list[Floats]:
        """Scenarios that look alike before acting. The one nearest the middle comes last."""
        seen = scenarios[:, : self._n_seen]
        if (seen == seen[0]).all():
            return [scenarios]
        spread = np.ptp(seen, axis=0) / (np.abs(seen).mean(axis=0) + TINY)
        if spread.max() < 0.01:
            return [scenarios]
        groups = np.array_split(scenarios[seen[:, spread.argmax()].argsort()], _GROUPS)
        for group in groups:
            group[:, : self._n_seen] = group[:, : self._n_seen].mean(axis=0)
        return [*groups[::2], *groups[1::2]]

    def _follow(self, search: Search, held: Memory, scenarios: Floats, depth: int) -> None:
        """Lay the course afresh, this far."""
        for lead in range(depth + 1):
            if lead:
                state = self._states.snapped(held.course[lead][:, None])
                given = self._groups(scenarios[lead])[-1]
                found = search.best(
                    state,
                    held.actions[lead, :, -1:],
                    given[:, :, None],
                    held.curves[lead + 1],
                    _ROUNDS,
                )
                held.actions[lead, :, -1:] = found[0]
            self._move(search, held, lead, scenarios[lead])

    def _move(self, search: Search, held: Memory, lead: int, scenarios: Floats) -> None:
        state = self._states.snapped(held.course[lead][:, None])
        action = held.actions[lead, :, -1:].copy()
        after = search.dynamics(state, action, scenarios[:, :, None]).after.mean(axis=0)[:, 0]
        held.course[lead + 1] = np.where(np.isfinite(after), after, state[:, 0])
