"""The states and actions of a System that has few enough to number them all."""

import math
from itertools import product

import numpy as np

from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.core.errors import InputError
from driftrl.core.limits import check_limit
from driftrl.systems.batches import call_in_python
from driftrl.systems.corners import strides_of
from driftrl.systems.system import System

MAX_PAIRS = 1_000_000
SMALL_SYSTEM = 3000  # so many pairs are cheap enough to work over at every decision


def count_pairs(system: System) -> float:
    return system.state_space.count * system.action_space.count


class Grid:
    """States are numbered like the digits of a number. `slowest` is the reading that comes
    first."""

    def __init__(self, system: System, slowest: int = 0) -> None:
        if count_pairs(system) == math.inf:
            raise InputError("this needs a System whose states and actions can be listed")
        way_out = "use fewer levels, since values between them are interpolated"
        check_limit("the number of states × actions", count_pairs(system), MAX_PAIRS, way_out)
        self.system, self.levels = system, [each.points() for each in system.state_space.axes]
        self.sizes = np.array([len(each) for each in self.levels], np.int64)
        order = sorted(range(len(self.levels)), key=lambda axis: axis != slowest)
        self.strides = np.zeros(len(order), np.int64)
        self.strides[order] = strides_of(self.sizes[order])
        self.actions = np.array(list(product(*(x.points() for x in system.action_space.axes))))
        self.n_states, self.n_actions = int(self.sizes.prod()), len(self.actions)
        self.n_pairs = self.n_states * self.n_actions
        self.ladder = np.zeros((len(self.levels), self.sizes.max(initial=1)))  # levels, padded
        for row, each in zip(self.ladder, self.levels, strict=True):
            row[: len(each)] = each

    def places(self, states: Ints) -> Ints:
        """The number of each reading's level, as [readings, states]."""
        return states // self.strides[:, None] % self.sizes[:, None]

    def states(self, numbers: Ints) -> Floats:
        return np.take_along_axis(self.ladder, self.places(numbers), axis=1)

    def pairs(self, numbers: Ints) -> tuple[Floats, Floats]:
        """Their states and their actions, each as [numbers, pairs]."""
        states, actions = np.divmod(numbers, self.n_actions)
        return self.states(states), np.ascontiguousarray(self.actions[actions].T)

    def positions(self, states: Floats) -> Floats:
        """Where states [readings, n] lie, if level i stands at i."""
        found = [
            np.interp(x, y, np.arange(len(y))) for x, y in zip(states, self.levels, strict=True)
        ]
        return np.reshape(found, states.shape)

    def nearest_state(self, states: Floats) -> Ints:
        return self.strides @ np.rint(self.positions(states)).astype(np.int64)

    def nearest_action(self, actions: Floats) -> Ints:
        distances = np.abs(self.actions[:, :, None] - actions).sum(axis=1)
        return distances.argmin(axis=0)

    def allowed(self) -> Bools:
        """As [states, actions], at the system's trial point."""
        system, (states, actions) = self.system, self.pairs(np.arange(self.n_pairs))
        checks = call_in_python(
            system.without_step(), states, actions, system.trial_point[None, :, None]
        )
        mask = checks.checks[0, 0].reshape(self.n_states, -1) > 0
        for state in self.states(np.flatnonzero(~mask.any(axis=1))).T:
            assert system.allowed_call
            readings = system.readings_at(state, np.full(len(actions), np.nan), system.trial_point)
            raise InputError(f"{system.allowed_call.shown(readings)} forbids every action")
        return mask
