"""Writes the planner's pages, by calling the step function at the cells that it asks for."""

import math
from collections.abc import Callable
from contextlib import suppress
from operator import mul
from typing import Any

import numpy as np

from driftrl.agents.forecast.planning.lattice import Lattice
from driftrl.agents.forecast.planning.nodes import place_nodes
from driftrl.agents.forecast.planning.pages import UNWRITTEN, WANTED, Pages
from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_ENTRIES, check_limit
from driftrl.systems.corners import strides_of
from driftrl.systems.outcomes import Outcomes
from driftrl.systems.system import Columns, System
from driftrl.systems.tables import Table, tabulate

_CALLS = 1_200_000  # of `step`, if every cell were asked for
_LEAST_CELLS, _MOST_CELLS, _MOST_NODES = 12, 2**17, 128
# A learned step is smooth, and every page is written again each time that it is fitted.
_LEARNED = 400_000, 400, 64  # the most calls, cells and nodes
_CALLS_TOGETHER = 50_000
_STEPS_BACK = 0.02, 0.1, 0.3, 0.6, 1.0  # toward a usual reading, from one at which `step` fails

Mechanics = Callable[[Columns], Outcomes]


class Scribe:
    """States are renumbered so that the counter, if there is one, changes slowest."""

    def __init__(self, system: System, mechanics: Mechanics | None = None) -> None:
        self.system, self.mechanics, count = system, mechanics, len(system.outside)
        # With someone to tell, a failure of `step` at one reading does not stop all decisions.
        self.report: Callable[[InputError], None] | None = None
        self.is_learned = not system.step_call
        self.nodes = [np.array([float(value)]) for value in system.trial_point]
        self.lattice = Lattice.new(self.nodes, Lattice.new_axes(count), len(system.signals))
        self.seen = np.array([system.trial_point] * 2, np.float64)  # the least and the greatest
        allowed, table = self._table(system.trial_point)
        self._places = system.pair_positions(np.arange(system.n_states) * system.n_actions)
        self._places = self._places.astype(np.int64)
        self._counter, self.following = self._find_counter(allowed, table)
        axes = sorted(range(len(system.levels)), key=lambda axis: axis != self._counter)
        self.strides = np.zeros(len(axes), np.int64)
        self.strides[axes] = strides_of([len(system.levels[axis]) for axis in axes])
        self._number: Ints = (self._places @ self.strides).astype(np.int64)
        self.forget()
        self._store([system.trial_point], allowed, table)

    @property
    def most_nodes(self) -> int:
        calls, cells, most = _LEARNED if self.is_learned else (_CALLS, _MOST_CELLS, _MOST_NODES)
        cells = min(cells, max(_LEAST_CELLS, calls // self.system.n_pairs))
        return min(most, max(3, int(cells ** (1 / max(1, len(self.system.outside))))))

    def forget(self) -> None:
        """Drop every page, because the mechanics have changed."""
        pairs, self._page_at = self.system.n_pairs, dict[tuple[Any, ...], int]()
        self._free: list[int] = []
        self._stand_ins: set[tuple[Any, ...]] = set()  # points whose page is another point's
        self.pages = Pages(
            np.full(np.prod([len(each) for each in self.nodes], dtype=np.int64), UNWRITTEN),
            np.zeros((0, pairs)),
            np.zeros((0, 1, pairs), np.uint32),
            np.zeros((0, 1, pairs), np.float32),
        )

    def cover(self, values: Floats, told: Floats) -> None:
        """Move the nodes to suit these rows of readings, and these rows of `ahead`."""
        nodes, axes = list(self.nodes), self.lattice.axes.copy()
        for reading, axis in enumerate(axes):
            seen, expected = (
                each[~np.isnan(each)] for each in (values[:, reading], told[:, reading])
            )
            axis["is_whole"] &= np.array_equal(seen, np.rint(seen)) and np.abs(seen).sum() < 2**53
            if len(seen) or len(expected):
                old = nodes[reading] if axis["low"] <= axis["high"] else np.empty(0)
                both = np.concatenate([seen, expected])
                placed = place_nodes(old, both, self.most_nodes, bool(axis["is_whole"]))
                nodes[reading], axis["low"], axis["high"] = placed
                self.seen[:, reading] = both.min(), both.max()
        self.use(nodes, axes)

    def use(self, nodes: list[Floats], axes: Any) -> None:
        self.nodes, self.lattice = nodes, Lattice.new(nodes, axes, len(self.system.signals))
        sizes = [len(each) for each in nodes]
        page_of, strides = np.full(np.prod(sizes, dtype=np.int64), UNWRITTEN), strides_of(sizes)
        places = [
            dict(zip(each.tolist(), range(0, len(each) * stride, stride), strict=True))
            for each, stride in zip(nodes, strides.tolist(), strict=True)
        ]
        # The readings have moved, so a point that had a stand-in may now be a real one.
        self._free += [self._page_at.pop(each) for each in self._stand_ins & self._page_at.keys()]
        self._stand_ins.clear()
        for point, page in list(self._page_at.items()):
            try:
                page_of[sum(map(dict.__getitem__, places, point))] = page
            except KeyError:
                self._free.append(self._page_at.pop(point))
        self.pages = self.pages._replace(page_of=page_of)

    def write_wanted(self) -> None:
        page_of = self.pages.page_of
        is_few = len(page_of) * self.system.n_pairs <= _CALLS_TOGETHER
        if not self.system.allowed_varies and (is_few or not self.is_learned):
            # A learned step's rounding depends on the batch, which a reloaded file must repeat.
            cells = np.flatnonzero(page_of < 0 if self.is_learned else page_of == WANTED).tolist()
            batch = max(1, _CALLS_TOGETHER // self.system.n_pairs)
            for first in range(0, len(cells), batch):
                # If `step` fails at some node, the pages are written one by one.
                with suppress(InputError):
                    self._write_together(cells[first : first + batch])
        for cell in np.flatnonzero(page_of == WANTED).tolist():
            page_of[cell] = UNWRITTEN
            point = self._point_of(cell)
            (page_of[cell],) = self._store([self.as_given(point)], *self._table_near(point))

    def _write_together(self, cells: list[int]) -> None:
        """A small page by itself takes longer to set up than to fill."""
        points = [self.as_given(self._point_of(cell)) for cell in cells]
        allowed = self.system.allowed_at(self.system.trial_point)
        table = tabulate(self.system, points, np.flatnonzero(allowed), self.mechanics)
        self.pages.page_of[cells] = self._store(points, allowed, table)

    def _point_of(self, cell: int) -> list[float]:
        point: list[float] = []
        for nodes in reversed(self.nodes):
            cell, place = divmod(cell, len(nodes))
            point.insert(0, nodes[place])
        return point

    def cell_near(self, point: list[float], draw: float) -> int:
        """A cell around `point`, drawn so that its mean is the point. NaN takes the middle node."""
        cell = 0
        for nodes, value in zip(self.nodes, point, strict=True):
            above = min(int(nodes.searchsorted(value)), len(nodes) - 1)
            if math.isnan(value):
                above = len(nodes) // 2
            elif above and nodes[above] - value > draw * (nodes[above] - nodes[above - 1]):
                above -= 1
            cell = cell * len(nodes) + above
        return cell

    def read(self, cell: int, levels: list[int], action: int, draw: float) -> tuple[float, Any]:
        """From a written page: the mean reward, and a draw of each reading's next level."""
        pages, strides, system = self.pages, self.strides.tolist(), self.system
        page, pair = pages.page_of[cell], sum(map(mul, levels, strides)) * system.n_actions + action
        chances, outcome = pages.chance[page, :, pair].tolist(), 0
        while (draw := draw - chances[outcome]) >= 0 and any(chances[outcome + 1 :]):
            outcome += 1
        state = int(pages.next_state[page, outcome, pair])
        after = [state // by % len(each) for by, each in zip(strides, system.levels, strict=True)]
        return float(pages.reward[page, pair]), after

    def as_given(self, point: Any) -> tuple[Any, ...]:
        """Readings that have only ever been whole reach `step` as ints, so it may index by them."""
        return tuple(
            int(value) if is_whole and value == int(value) else float(value)
            for value, is_whole in zip(point, self.lattice.axes["is_whole"], strict=True)
        )

    def _table_near(self, point: list[float]) -> tuple[Bools, Table]:
        # A node beyond every reading so far may be beyond what `step` is meant for.
        inside = np.clip(point, *self.seen)
        if not np.array_equal(inside, point):
            with suppress(InputError):
                return self._table(self.as_given(point))
            self._stand_ins.add(self.as_given(point))
        try:
            return self._table(self.as_given(inside))
        except InputError as error:
            if self.report is None:
                raise
            self.report(error)
        usual = np.array([each[len(each) // 2] for each in self.nodes])
        for share in _STEPS_BACK:
            nearer = inside + share * (usual - inside)
            with suppress(InputError):
                return self._table(
                    self.as_given(np.where(self.lattice.axes["is_whole"], np.rint(nearer), nearer))
                )
        return self._table(self.system.trial_point)

    def _table(self, point: tuple[Any, ...]) -> tuple[Bools, Table]:
        allowed = self.system.allowed_at(point)
        return allowed, tabulate(self.system, [point], np.flatnonzero(allowed), self.mechanics)

    def _moves(self, axis: int, allowed: Bools, table: Table) -> Ints | None:
        """The level of `axis` that follows each level, if nothing else has a say."""
        before = self._places[np.nonzero(allowed)[0], axis]
        after = self._places[table.next_state, axis]
        following = np.zeros(len(self.system.levels[axis]), np.int64)
        following[before] = after[0, :, 0]
        return following if (after == following[before, None]).all() else None

    def _find_counter(self, allowed: Bools, table: Table) -> tuple[int | None, Ints]:
        found: tuple[int | None, Ints] = None, np.zeros(1, np.int64)
        for axis in range(len(self.system.levels)):
            moves = self._moves(axis, allowed, table)
            if moves is not None and len(moves) > len(found[1]):
                is_moving = 2 * (moves != np.arange(len(moves))).sum() > len(moves)
                found = (axis, moves) if is_moving else found
        return found

    def drop_counter(self) -> None:
        self._counter, self.following = None, np.zeros(1, np.int64)

    def _store(self, points: list[tuple[Any, ...]], allowed: Bools, table: Table) -> list[int]:
        """Return the page of each point."""
        if self._counter is not None:
            moves = self._moves(self._counter, allowed, table)
            if moves is None or not np.array_equal(moves, self.following):
                self.drop_counter()
        width = table.chance.shape[2]
        self.make_room(width, len(points))
        taken = [self._free.pop() for _ in points]
        self._page_at.update(zip(points, taken, strict=True))
        states, actions = np.nonzero(allowed)
        pairs, pages = self._number[states] * self.system.n_actions + actions, self.pages
        pages.reward[taken], pages.next_state[taken], pages.chance[taken] = -np.inf, 0, 0
        rows = np.array(taken)[:, None]
        pages.reward[rows, pairs] = (table.chance * table.reward).sum(axis=2)
        pages.next_state[rows, :width, pairs] = self._number[table.next_state]
        pages.chance[rows, :width, pairs] = table.chance
        return taken

    def make_room(self, width: int, needed: int = 1) -> None:
        count, present, pairs = self.pages.chance.shape
        more = 0 if len(self._free) >= needed else max(4, count // 2, needed - len(self._free))
        wider = max(0, width - present)
        if more or wider:
            size = (count + more) * (present + wider) * pairs
            check_limit("the size of the step's tables", size, MAX_ENTRIES, "use fewer levels")
            self.pages = self.pages._replace(
                reward=np.pad(self.pages.reward, ((0, more), (0, 0))),
                next_state=np.pad(self.pages.next_state, ((0, more), (0, wider), (0, 0))),
                chance=np.pad(self.pages.chance, ((0, more), (0, wider), (0, 0))),
            )
            self._free += range(count, count + more)
