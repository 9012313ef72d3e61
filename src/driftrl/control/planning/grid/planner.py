"""The planner for a system whose states and actions can all be listed."""

import math
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from driftrl.agents.contract.invariants import like, require
from driftrl.control.contracts import Dynamics, Forecast, Laws, Question
from driftrl.control.planning.grid.backup import MOST_VALUES, Values
from driftrl.control.planning.grid.lattice import Lattice
from driftrl.control.planning.grid.lookahead import look_ahead
from driftrl.control.planning.grid.nodes import Nodes, place_nodes
from driftrl.control.planning.grid.pages import Book
from driftrl.control.planning.grid.sweeping import following_levels, layers_of, sweep
from driftrl.control.planning.horizon import depth_to_plan, fresh_leads, horizon_of
from driftrl.core.arrays import Floats
from driftrl.systems.grid import SMALL_SYSTEM, Grid
from driftrl.systems.system import System

# Tables hold about this many calls, if the dynamics can make them in a second.
_CALLS, _LEAST_CELLS, _MOST_CELLS, _MOST_NODES = 1_200_000, 12, 2**13, 128
_NODE_ROWS = 8192
# Each step earns work on the long-run values, counted in outcomes weighed at two nanoseconds each.
_STEPS_PER_SWEEP, _WORK_PER_STEP, _WORK_TO_CATCH_UP, _CATCH_UP_STEPS = 64, 10_000, 1e8, 48
# A unit's memory starts with these, and goes on with its ring of values.
EPOCH, NOW, LAST, HEADER = range(4)


class GridPolicy(NamedTuple):
    memory: Floats
    worth: Floats  # by action of the grid; −∞ for one that the tables forbid all around
    planner: "GridPlanner"
    question: Question

    @property
    def action(self) -> Floats:
        return np.asarray(self.planner.grid.actions[self.worth.argmax()])

    def act(self, lead: int, states: Floats, given: Floats) -> Floats:
        return self.planner.act_later(self.question, self.memory, lead, states, given)


class GridPlanner:
    """It serves one set of settings."""

    def __init__(self, system: System) -> None:
        self.grid, self._n_seen = Grid(system), len(system.drivers) - len(system.inputs)
        self.values = Values.new(self.grid.n_states, self.grid.n_actions, len(system.drivers))
        trial = system.trial_point[: len(system.drivers)]
        self.nodes = [Nodes(np.array([each]), np.inf, -np.inf, True) for each in trial]
        self.layers, self.counter = layers_of(None), -1
        self.edition, self.epoch, self.turn, self.steps, self.reach = -1, 0, 0, 0, 0
        self.debt = 0.0  # work that was done before it was earned
        self._dynamics: Dynamics | None = None
        self._book: Book | None = None
        self._look: Any = None
        self._asked: tuple[float, int] | None = None
        self._lattice: Any = None
        self._later: tuple[Any, Floats] | None = None

    def plan(self, question: Question) -> GridPolicy:
        if not question.is_final:
            memory = None if question.memory is None else question.memory.copy()
            return self._fork().plan(question._replace(is_final=True, memory=memory))
        forecast, memory, grid = question.forecast, question.memory, self.grid
        if self._is_stale(question):
            self._take_stock(question)
        self.steps += 1
        if self.steps % _STEPS_PER_SWEEP == 0:
            self._sweep(forecast, 1, _STEPS_PER_SWEEP * _WORK_PER_STEP)
        if (forecast.period, forecast.reach) != self._asked:
            self._set_horizon(forecast)
        (horizon, fresh, size), elapsed = self._horizon, forecast.elapsed
        if memory is None or len(memory) != size or memory.item(EPOCH) != self.epoch:
            memory = np.zeros(size)
            memory[EPOCH] = self.epoch
        now, last = int(memory.item(NOW)) + elapsed, int(memory.item(LAST))
        depth = depth_to_plan(now, last, horizon, fresh, forecast)
        memory[NOW], memory[LAST] = now, last if last > now + depth else now + depth
        ring = memory[HEADER:].reshape(-1, grid.n_states)
        worth = self._weigh(forecast.laws(depth + 1), ring, now, question.state)
        return GridPolicy(memory, worth, self, question)

    def _set_horizon(self, forecast: Forecast) -> None:
        self.reach, self._asked = max(self.reach, forecast.reach), (forecast.period, forecast.reach)
        horizon = horizon_of(forecast.period, self.reach, 2 * (self.grid.n_pairs <= SMALL_SYSTEM))
        horizon = min(horizon, MOST_VALUES // self.grid.n_states)
        size = HEADER + (horizon + 1 if horizon else 0) * self.grid.n_states
        self._horizon = horizon, fresh_leads(horizon), size

    def act_later(
        self, question: Question, memory: Floats, lead: int, states: Floats, given: Floats
    ) -> Floats:
        """With what is seen at that lead set to each state's own."""
        if self._later is None or self._later[0] is not question or len(self._later[1]) < lead + 2:
            rows = max(2 * lead + 2, (len(memory) - HEADER) // self.grid.n_states + lead)
            ring = np.zeros((rows, self.grid.n_states))
            self._weigh(question.forecast.laws(rows), ring, 0, question.state)
            self._later = question, ring
        laws, ring = question.forecast.laws(lead + 1), self._later[1]
        step, found = Laws._make(each[lead:] for each in laws), []
        step.chances[0, 0], step.chances[0, 0, 0] = 0.0, 1.0
        for lane, state in enumerate(np.ascontiguousarray(states.T)):
            step.values[0, : self._n_seen, 0] = given[0, : self._n_seen, lane % given.shape[2]]
            found.append(self._weigh(step, ring, lead, state).argmax())
        return np.ascontiguousarray(self.grid.actions[found].T)

    def stored(self) -> dict[str, Any]:
        counts = {name: getattr(self, name) for name in _COUNTS}
        return counts | {"long_run": self.values.long_run, "nodes": [list(x) for x in self.nodes]}

    def restore(self, stored: dict[str, Any], dynamics: Dynamics, settings: Floats) -> None:
        like(stored["long_run"], self.values.long_run, "the long-run values")
        require(len(stored["nodes"]) == len(self.nodes), "the nodes")
        self.values.long_run[:] = stored["long_run"]
        self.nodes = [Nodes(*x) for x in stored["nodes"]]
        for each, *_ in self.nodes:
            is_rising = each.ndim == 1 and np.isfinite(each).all() and (np.diff(each) > 0).all()
            require(is_rising and 0 < len(each) <= _MOST_NODES, "the nodes")
        for name in _COUNTS:
            setattr(self, name, type(getattr(self, name))(stored[name]))
        require(self.turn >= 0 and -1 <= self.counter <= len(self.grid.sizes), "the sweep")
        if self.counter >= 0:
            self._tabulate(dynamics, settings)
            self._lattice = None

    def _weigh(self, laws: Any, ring: Floats, now: int, state: Floats) -> Floats:
        worth = np.empty((2, self.grid.n_actions))
        assert self._book
        given = (
            self.values,
            self._lattice,
            self._book.pages,
            laws,
            ring,
            now,
            self._shape,
            state,
            worth,
        )
        self._look = self._look or look_ahead.bind(*given)
        self._look(*given)
        return worth[0]

    def _fork(self) -> "GridPlanner":
        """Tables are replaced and never changed, so the two may share them."""
        twin = copy(self)
        twin.values = self.values._replace(long_run=self.values.long_run.copy())
        return twin

    def _is_stale(self, question: Question) -> bool:
        forecast = question.forecast
        if question.dynamics is not self._dynamics or forecast.edition != self.edition:
            return True
        if self._lattice is None:
            self._lay_lattice(forecast)
        for row in forecast.latest():
            for value, (_, low, high, is_whole) in zip(row, self.nodes, strict=True):
                if value < low or value > high or (is_whole and value % 1 > 0):
                    return True
        return False

    def _take_stock(self, question: Question) -> None:
        """Move the nodes, and catch up with a forecaster or dynamics that have changed."""
        forecast, dynamics, pairs = question.forecast, question.dynamics, self.grid.n_pairs
        cells = min(_MOST_CELLS, max(_LEAST_CELLS, min(_CALLS, dynamics.budget) // pairs))
        most = min(_MOST_NODES, max(3, int(cells ** (1 / max(1, len(self.nodes))))))
        past = forecast.past(_NODE_ROWS).T
        self.nodes = [
            place_nodes(old, x[~np.isnan(x)], most) for old, x in zip(self.nodes, past, strict=True)
        ]
        is_changed = dynamics is not self._dynamics
        self._tabulate(dynamics, question.settings)
        self._lay_lattice(forecast)
        # An earlier model's values may have drifted far apart, and would take long to wash out.
        if is_changed and pairs <= 2 * SMALL_SYSTEM:
            self.values.long_run[:] = 0.0
        if is_changed or forecast.edition != self.edition:
            self.edition, self.epoch, self.debt = forecast.edition, self.epoch + 1, 0.0
            sweeps = math.ceil(_CATCH_UP_STEPS / len(self.layers))
            self._sweep(forecast, sweeps, _WORK_TO_CATCH_UP)

    def _tabulate(self, dynamics: Dynamics, settings: Floats) -> None:
        system, nodes = self.grid.system, [each.values for each in self.nodes]
        if self.counter < 0:
            trial = Book.write(self.grid, dynamics, [x[:1] for x in nodes], settings, None).pages
            axes = range(len(self.grid.sizes))
            found = [
                len(layers_of(following_levels(self.grid, trial, np.arange(1), x))) for x in axes
            ]
            self.counter = int(np.argmax(found)) if max(found, default=1) > 1 else len(found)
        earlier = self._book if dynamics is self._dynamics else None
        if earlier is None:
            self.grid = grid = Grid(system, self.counter)
            scratch = np.zeros((2, len(grid.sizes) + 1)), np.zeros(len(grid.sizes) + 1, np.int64)
            self._shape = grid.ladder, grid.sizes, grid.strides, *scratch
        self._book = Book.write(self.grid, dynamics, nodes, settings, earlier)
        self._dynamics = dynamics
        if self.counter < len(self.grid.sizes) and self._book is not earlier:
            cells = np.unique(np.linspace(0, len(self._book.pages.reward) - 1, 3).astype(np.int64))
            self.layers = layers_of(
                following_levels(self.grid, self._book.pages, cells, self.counter)
            )

    def _lay_lattice(self, forecast: Forecast) -> None:
        self._lattice = Lattice.new([each.values for each in self.nodes], self._n_seen)
        for driver, each in enumerate(self.nodes):
            self._lattice.nodes[driver, 1, : len(each.values)] = forecast.levels_of(
                driver, each.values
            )

    def _sweep(self, forecast: Forecast, sweeps: int, work: float) -> None:
        assert self._book
        self.debt -= work
        if self.debt < 0:
            turns = len(self.values.long_run) * len(self.layers)
            laws = forecast.laws_at(self.values.contexts())
            tables = self.values, self._lattice, self._book.pages, laws, self.layers
            taken, done = sweep(*tables, self.turn, sweeps * turns, -self.debt)
            self.turn, self.debt = (self.turn + taken) % turns, max(0.0, self.debt + done)


_COUNTS = "counter", "edition", "epoch", "turn", "steps", "reach", "debt"
