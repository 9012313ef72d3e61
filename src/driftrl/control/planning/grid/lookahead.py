"""Backward induction along one unit's forecast, which ends on the contexts' long-run values.

Each lead has its own law, centred on its forecast and as wide as a one-step error, since that is
all the doubt that will be left when its decision comes. What each coming step adds to the long-run
values is kept, in a ring.
"""

import numpy as np

from driftrl.control.contracts import Laws
from driftrl.control.planning.grid.backup import (
    ADDED,
    Values,
    back_up,
    find_contexts,
    weigh_actions,
)
from driftrl.control.planning.grid.lattice import LEAST_CHANCE, SEEN, Lattice, lay_out
from driftrl.control.planning.grid.pages import Pages
from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import kernel
from driftrl.systems.corners import find_corners, position_among

# The decision itself must weigh even a rare disaster.
_LEAST_CHANCE_NOW = 1e-5
# Following each input into the next forecast doubles a lead's work, which only short plans afford.
_NEAR = 8


@kernel
def look_ahead(
    values: Values,
    lattice: Lattice,
    pages: Pages,
    laws: Laws,
    ring: Floats,
    now: int,
    grid: tuple[Floats, Ints, Ints, Floats, Ints],
    state: Floats,
    worth: Floats,
) -> None:
    """Work out as many leads as `laws` has, and then `worth`, as [(each action's, scratch),
    actions].

    `grid` is its ladder, sizes and strides, and then scratch.
    """
    added, states = values.by_state[ADDED], (0, values.by_state.shape[1])
    depth, rows = len(laws.values) - 1, len(ring)
    for each in range(len(added)):
        added[each] = ring[(now + depth + 1) % rows, each] if depth + 1 < rows else 0.0
    for lead in range(depth, 0, -1):
        lay_out(lattice, laws, lead, LEAST_CHANCE)
        found = ring[(now + lead) % rows]
        back_up(values, lattice, pages, laws.levels[lead], states, states, rows <= _NEAR, found)
        corners = find_contexts(values, lattice, laws.levels[lead - 1], -1, -1)
        for each in range(len(found)):
            found[each] -= values.mixed(lattice, corners, each)
            added[each] = found[each]
    lay_out(lattice, laws, 0, _LEAST_CHANCE_NOW)
    # Each action's shortfall from the best is averaged over the corners at which it is allowed.
    (ladder, sizes, strides, point, corner), n_actions = grid, worth.shape[1]
    for axis in range(len(state)):
        point[0, axis] = position_among(ladder[axis], sizes[axis], state[axis])
    worth[:] = 0.0
    for index in range(find_corners(point[0, : len(state)], strides, corner, point[1])):
        first = corner[index] * n_actions
        for seen in range(lattice.groups[SEEN]["count"]):
            pairs = first, first + n_actions
            weigh_actions(values, lattice, pages, laws.levels[0], seen, pairs, states, True)
            weight, top = point[1, index] * lattice.weights[SEEN, seen], -np.inf
            for action in range(n_actions):
                top = max(top, values.worth[first + action])
            for action in range(n_actions):
                if values.worth[first + action] > -np.inf:
                    worth[0, action] += weight * (values.worth[first + action] - top)
                    worth[1, action] += weight
    for action in range(n_actions):
        worth[0, action] = worth[0, action] / worth[1, action] if worth[1, action] else -np.inf
