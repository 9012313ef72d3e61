"""A description of something to control: its readings, its actions and its mechanics."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from keyword import iskeyword
from operator import mul
from typing import Any

import numpy as np

from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_ACTIONS, check_limit
from driftrl.systems.calls import Call
from driftrl.systems.corners import strides_of
from driftrl.systems.levels import Levels
from driftrl.systems.outcomes import Outcomes, read_outcomes

MAX_SYSTEM_PAIRS = 1_000_000
MAX_OUTSIDE = 8
# Planning needs at least three values of each outside reading, and every pair at each mixture.
MAX_LEAST_TABLE = 30_000_000
_RESERVED = ("action", "reward")
_CHECKED_PAIRS = 2000
# Outside readings have no range, so a first check can only guess at values that `step` accepts.
_TRIAL_VALUES = (1, 0.5, 10, 100, 1000, 0, -1)

Columns = dict[str, Sequence[Any]]


class System:
    """Named readings, and plain Python functions that say how they respond.

    Parameters
    ----------
    state
        The readings that actions affect, each with its levels: ordered numbers, or words.
    actions
        Numbers or words.
    inputs, signals
        Numeric readings that no action affects. An input is seen after acting, a signal before.
    step
        Gets the readings that it names, and `action`. Returns the reward and the next state, or a
        list of (chance, reward, next state).
    allowed
        Gets the state readings and signals that it names, and `action`. False forbids the action.
    """

    def __init__(
        self,
        state: Mapping[str, Collection[Any]],
        actions: Collection[Any],
        inputs: Sequence[str] = (),
        signals: Sequence[str] = (),
        step: Callable[..., Any] | None = None,
        allowed: Callable[..., Any] | None = None,
    ) -> None:
        if not isinstance(state, Mapping):
            raise InputError(f"state must be a dict of each reading's levels, not {state!r:.60}")
        self.inputs, self.signals = _names("inputs", inputs), _names("signals", signals)
        self.outside = *self.signals, *self.inputs
        _check_names([*state, *self.outside])
        self.levels = tuple(Levels(name, levels) for name, levels in state.items())
        self.action_levels = Levels("action", actions, keep_order=True)
        self.state = {levels.name: levels.values for levels in self.levels}
        self.actions = self.action_levels.values
        self.n_states, self.n_actions = math.prod(map(len, self.levels)), len(self.actions)
        self.n_pairs = self.n_states * self.n_actions
        self._check_size()
        self.strides = strides_of([len(levels) for levels in self.levels])
        self.action_ranks: Ints = np.argsort(np.argsort(self.actions))
        self.step, self.allowed = step, allowed
        known = *self.state, *self.signals, "action"
        self.step_call = None if step is None else Call("step", step, (*known, *self.inputs))
        self.allowed_call = None if allowed is None else Call("allowed", allowed, known)
        asked = self.allowed_call.names if self.allowed_call else ()
        self.allowed_varies = not set(asked).isdisjoint(self.signals)
        self.fixed_mask: Bools | None = None
        self.trial_point = self._first_working_point()

    def allowed_at(self, point: Sequence[Any]) -> Bools:
        """Booleans [S, A], when the outside readings are `point`."""
        if self.fixed_mask is not None:
            return self.fixed_mask
        mask = np.ones((self.n_states, self.n_actions), np.bool_)
        if self.allowed_call:
            columns = self.columns(np.arange(self.n_pairs), [point])
            mask.flat[:] = list(map(bool, self.allowed_call.each(columns, self.n_pairs)))
            if not mask.any(axis=1).all():
                row = row_of(columns, int(mask.any(axis=1).argmin()) * self.n_actions)
                del row["action"]
                raise InputError(f"{self.allowed_call.shown(row)} forbids every action")
        if not self.allowed_varies:
            self.fixed_mask = mask
        return mask

    def columns(self, pairs: Ints, points: Sequence[Sequence[Any]]) -> Columns:
        """The readings and the action of each of `pairs`, at each of `points` in turn."""
        states, actions = np.divmod(pairs, self.n_actions)
        places = [states // stride for stride in self.strides]
        columns: Columns = {}
        for levels, place in zip(
            (*self.levels, self.action_levels), (*places, actions), strict=True
        ):
            values = np.array(levels.values, object)[place % len(levels)]
            columns[levels.name] = values.tolist() * len(points)
        for name, column in zip(self.outside, zip(*points, strict=True), strict=True):
            columns[name] = np.repeat(np.array(column, object), len(pairs)).tolist()
        return columns

    def outcomes(self, columns: Columns) -> Outcomes:
        """What `step` says of each row of `columns`."""
        call = self.step_call
        if call is None:
            raise InputError("this needs a System with a step function")
        results = call.each(columns, len(columns["action"]))
        return read_outcomes(results, self.levels, lambda row: call.shown(row_of(columns, row)))

    def nearest_state(self, position: Iterable[float]) -> int:
        """The number of the state whose levels are nearest to these positions."""
        return sum(map(mul, map(round, position), self.strides.tolist()))

    def pair_positions(self, pairs: Ints) -> Floats:
        """The position of each state reading, for each of `pairs`."""
        sizes = np.array([len(levels) for levels in self.levels], np.int64)
        return (pairs[:, None] // self.n_actions // self.strides % sizes).astype(np.float64)

    def __repr__(self) -> str:
        return (
            f"System(state={list(self.state)}, {self.n_actions} actions, "
            f"inputs={list(self.inputs)}, signals={list(self.signals)})"
        )

    def _check_size(self) -> None:
        way_out = "use fewer levels, since values between them are interpolated"
        check_limit("the number of actions", self.n_actions, MAX_ACTIONS)
        check_limit("the number of outside readings", len(self.outside), MAX_OUTSIDE)
        check_limit("the number of states × actions", self.n_pairs, MAX_SYSTEM_PAIRS, way_out)
        least = self.n_pairs * 3 ** len(self.outside)
        check_limit("states × actions × 3^(outside readings)", least, MAX_LEAST_TABLE, way_out)

    def _first_working_point(self) -> tuple[Any, ...]:
        failures = []
        for value in _TRIAL_VALUES if self.outside else _TRIAL_VALUES[:1]:
            point = (value,) * len(self.outside)
            try:
                self._try_out(point)
            except InputError as error:
                # Only an exception suggests a value outside the function's domain.
                if error.__cause__ is None:
                    raise
                failures.append(error)
            else:
                return point
        raise failures[0]

    def _try_out(self, point: tuple[Any, ...]) -> None:
        pairs = np.flatnonzero(self.allowed_at(point))
        if self.step_call is None:
            return
        spaced = np.linspace(0, len(pairs) - 1, min(len(pairs), _CHECKED_PAIRS)).astype(np.int64)
        columns = self.columns(pairs[spaced], [point])
        if not all(map(np.array_equal, self.outcomes(columns), self.outcomes(columns))):
            raise InputError(
                "step gave two answers to one call. Where chance is part of the mechanics, "
                "return a list of (chance, reward, next state)"
            )


def row_of(columns: Columns, index: int) -> dict[str, Any]:
    return {name: column[index] for name, column in columns.items()}


def _names(kind: str, given: Any) -> tuple[str, ...]:
    if isinstance(given, str):
        return (given,)
    if isinstance(given, Mapping | Set) or not isinstance(given, Iterable):
        raise InputError(f"{kind} must be a list of names, with no ranges, not {given!r:.60}")
    return tuple(given)


def _check_names(names: list[Any]) -> None:
    for name in names:
        if not isinstance(name, str) or not name.isidentifier() or iskeyword(name):
            raise InputError(f"a reading's name must suit a Python parameter, unlike {name!r}")
        if name in _RESERVED:
            raise InputError(f"a reading cannot be called {name!r}")
        if names.count(name) > 1:
            raise InputError(f"two readings are called {name!r}")
