"""Which actions may be taken at readings that really occurred."""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np

from driftrl.control.constants import SAMPLE, TINY
from driftrl.core.arrays import Floats
from driftrl.core.errors import InputError, unknown_name
from driftrl.systems.grid import MAX_PAIRS
from driftrl.systems.space import Axis, Range
from driftrl.systems.system import System

Action = tuple[float, ...]
# For each number of the action: its least and its most, and its values if only some are allowed.
Veto = list[tuple[float, float, list[float] | None]]

_HALVINGS = 12


class Choices:
    def __init__(self, system: System) -> None:
        self.system, space = system, system.action_space
        self.is_listed = space.count <= MAX_PAIRS
        listed = (
            product(*(x.points().tolist() for x in space.axes))
            if self.is_listed
            else map(tuple, system.samples(SAMPLE)[1].T.tolist())
        )
        self.actions: list[Action] = list(listed)
        self.table, self._parts = np.array(self.actions), dict[Action, dict[str, Any]]()
        self._last_found: Action | None = None
        self._sizes = np.where(space.is_words, 1.0, np.ptp(self.table, axis=0) + TINY)

    def parts(self, action: Action) -> dict[str, Any]:
        """As functions get it."""
        if (found := self._parts.get(action)) is None:
            found = self.system.action_space.decode(action)
            if len(self._parts) < SAMPLE:
                self._parts[action] = found
        return found

    def permits(self, action: Action, readings: Mapping[str, Any], veto: Veto | None) -> bool:
        for value, (low, high, values) in zip(action, veto, strict=True) if veto else ():
            if not low <= value <= high or (values is not None and value not in values):
                return False
        call = self.system.allowed_call
        return call is None or bool(call({**readings, **self.parts(action)}))

    def has_any(self, readings: Mapping[str, Any], veto: Veto | None) -> bool:
        """The one that was found last time is tried first."""
        self._last_found = self.nearest(self._last_found or self.actions[0], readings, veto)
        return self._last_found is not None

    def nearest(
        self, action: Action, readings: Mapping[str, Any], veto: Veto | None
    ) -> Action | None:
        """The action itself if it is permitted, and otherwise the natural second choice."""
        if self.permits(action, readings, veto):
            return action
        found = next(
            (x for x in self._around(action, veto) if self.permits(x, readings, veto)), None
        )
        for _ in range(_HALVINGS if found and not self.is_listed else 0):
            assert found
            axes = zip(self.system.action_space.axes, found, action, strict=True)
            middle = tuple(
                x if axis.levels else round((x + y) / 2, None if axis.is_whole else _HALVINGS) + 0.0
                for axis, x, y in axes
            )
            found, action = (
                (middle, action) if self.permits(middle, readings, veto) else (found, middle)
            )
        return found

    def best(self, worth: Floats, readings: Mapping[str, Any], veto: Veto | None) -> int | None:
        """The number of the listed action that is worth most, of those that are permitted."""
        if self.permits(self.actions[top := int(worth.argmax())], readings, veto):
            return top
        order = np.argsort(-worth, kind="stable").tolist()
        return next((x for x in order if self.permits(self.actions[x], readings, veto)), None)

    def settings_apart(self, action: Action) -> Floats:
        """How many settings each listed action is from this one. All other words are one away."""
        apart = np.zeros(len(self.table))
        for axis, column, value in zip(
            self.system.action_space.axes, self.table.T, action, strict=True
        ):
            levels = np.sort(axis.points())
            place = np.abs(levels - value).argmin()
            apart += (
                column != value if axis.is_words else np.abs(levels.searchsorted(column) - place)
            )
        return apart

    def _around(self, action: Action, veto: Veto | None) -> Iterator[Action]:
        tried = self.table
        if not self.is_listed:
            alone = [
                np.where(np.arange(len(action)) == x, tried, action) for x in range(len(action))
            ]
            tried = np.vstack(
                [action, np.clip(0, tried.min(axis=0), tried.max(axis=0)), *alone, tried]
            )
            for column, (low, high, values) in zip(tried.T, veto, strict=True) if veto else ():
                allowed = np.array(values or ())
                column[:] = (
                    allowed[np.abs(column[:, None] - allowed).argmin(axis=1)]
                    if values
                    else column.clip(low, high)
                )
        distances = (np.abs(tried - action) / self._sizes).sum(axis=1)
        return map(tuple, tried[np.argsort(distances, kind="stable")].tolist())


def checked_veto(system: System, allowed: Any) -> Veto:
    """From the values that may be taken, a boolean for each level, a Range, or a dict of these."""
    space = system.action_space
    if system.has_parts and not isinstance(allowed, Mapping):
        raise InputError(f"allowed must be a dict of what each part may be, not {allowed!r:.60}")
    parts = allowed if system.has_parts else {"action": allowed}
    for name in parts.keys() - space.places.keys():
        raise unknown_name("part of the action", str(name), space.names)
    return [_limits(axis, parts.get(axis.name.partition("[")[0])) for axis in space.axes]


def _limits(axis: Axis, allowed: Any) -> tuple[float, float, list[float] | None]:
    if allowed is None or (isinstance(allowed, Range) and not axis.is_words):
        low, high = allowed.limits if allowed else (-math.inf, math.inf)
        return (
            (float(np.ceil(low)), float(np.floor(high)), None)
            if axis.is_whole and not axis.levels
            else (low, high, None)
        )
    if isinstance(allowed, str | bytes | Mapping) or not isinstance(allowed, Collection):
        raise InputError(f"allowed must be a set of actions or a Range, not {allowed!r:.60}")
    items = list(allowed)
    is_mask = all(isinstance(each, bool | np.bool_) for each in items)
    if is_mask and len(items) == axis.count and not isinstance(allowed, set | frozenset):
        return -math.inf, math.inf, axis.points()[np.array(items)].tolist()
    if len(set(map(str, items))) < len(items):
        raise InputError(
            f"allowed={allowed!r:.60} repeats an action. Give a set of actions, or True or False "
            "for each"
        )
    if axis.levels:
        return -math.inf, math.inf, axis.points()[list(map(axis.levels.place, items))].tolist()
    return axis.low, axis.high, list(map(axis.number, items))
