"""Value iteration for the long-run values, done a little at a time and shared by all units.

Where a state reading is a counter that nothing else affects, such as the chunk of a video, its
levels are *layers*. Sweeping them backward does the work of many sweeps in one.
"""

import numpy as np

from driftrl.control.contracts import Laws
from driftrl.control.planning.grid.backup import ADDED, Values, back_up
from driftrl.control.planning.grid.lattice import INPUTS, LEAST_CHANCE, SEEN, Lattice, lay_out
from driftrl.control.planning.grid.pages import Pages
from driftrl.core.arrays import Ints
from driftrl.jit.compile import kernel
from driftrl.systems.grid import Grid


@kernel
def sweep(
    values: Values,
    lattice: Lattice,
    pages: Pages,
    laws: Laws,
    layers: Ints,
    turn: int,
    most_turns: int,
    most_work: float,
) -> tuple[int, float]:
    """A turn backs up one layer of one context. Return the turns taken, and the outcomes weighed.

    `layers` has a row for each in the order of sweeping: its number, and the one that it leads to.
    """
    size, work = values.by_state.shape[1] // len(layers), 0.0
    for taken in range(1, most_turns + 1):
        place, context = divmod(turn + taken - 1, len(values.long_run))
        lay_out(lattice, laws, context, LEAST_CHANCE)
        first, onward = layers[place % len(layers), 0] * size, layers[place % len(layers), 1] * size
        values.by_state[ADDED, onward : onward + size] = 0.0
        states = (first, first + size)
        reach = (onward, onward + size)
        found = values.long_run[context]
        back_up(values, lattice, pages, laws.levels[context], states, reach, True, found)
        cells = lattice.groups[SEEN]["count"] * lattice.groups[INPUTS]["count"]
        work += cells * pages.chance[0].size / len(layers)
        if work >= most_work:
            return taken, work
    return most_turns, work


def following_levels(grid: Grid, pages: Pages, cells: Ints, axis: int) -> Ints | None:
    """The level of `axis` that follows each level, if nothing else has a say in these cells."""
    following = np.full(grid.sizes[axis], -1)
    stride = int(grid.strides[axis])
    size = int(grid.sizes[axis])
    for cell in cells.tolist():
        pairs = np.flatnonzero(pages.reward[cell] > -np.inf)
        before = pairs // (grid.n_actions * stride) % size
        after = pages.next_state[cell][:, pairs] // stride % size
        following[before] = np.where(following[before] < 0, after[0], following[before])
        if not ((after == following[before]) | (pages.chance[cell][:, pairs] == 0)).all():
            return None
    return np.where(following < 0, np.arange(size), following)


def layers_of(following: Ints | None) -> Ints:
    """Each layer comes after the one that it leads to, but for one in each loop."""
    if following is None or 2 * (following != np.arange(len(following))).sum() <= len(following):
        return np.zeros((1, 2), np.int64)
    order: dict[int, None] = {}
    for start in range(len(following)):
        walk: dict[int, None] = {}
        layer = start
        while layer not in order and layer not in walk:
            walk[layer] = None
            layer = int(following[layer])
        order |= dict.fromkeys(reversed(walk))
    return np.array([(each, following[each]) for each in order], np.int64)
