"""A step's laws, as chances on the nodes at which the dynamics are tabulated.

A *cell* is one node of each driver. What is seen before acting and the inputs each get a list of
cells, because an action may depend on the first and not on the second.
"""

from typing import NamedTuple

import numpy as np

from driftrl.control.contracts import Laws
from driftrl.core.arrays import Floats, Ints, Records, records
from driftrl.jit.compile import compiled_apart, part
from driftrl.systems.corners import find_corners, position_among, strides_of

SEEN, INPUTS = range(2)
LEAST_CHANCE = 1e-3  # of a cell that is weighed, at the steps after the present one


@part
class Lattice(NamedTuple):
    nodes: Floats  # [drivers, (value, level), most nodes]
    axes: Records
    groups: Records
    cells: Ints  # [2, entries]; this and the rest are scratch
    weights: Floats  # [each group's chances and then the mass by cell, entries]
    corner: Ints
    point: Floats  # [(position, share), drivers + 1]

    @staticmethod
    def new(nodes: list[Floats], n_seen: int) -> "Lattice":
        count, sizes = len(nodes), [len(each) for each in nodes]
        padded = np.zeros((count, 2, max(sizes, default=1)))
        for row, each in zip(padded, nodes, strict=True):
            row[0, : len(each)] = each
        axes = records(count, size=np.int64, stride=np.int64)
        axes["size"] = sizes
        axes["stride"] = np.concatenate([strides_of(sizes[:n_seen]), strides_of(sizes[n_seen:])])
        groups = records(2, first=np.int64, last=np.int64, size=np.int64, count=np.int64)
        groups[SEEN] = 0, n_seen, np.prod(sizes[:n_seen]), 0
        groups[INPUTS] = n_seen, count, np.prod(sizes[n_seen:]), 0
        entries = groups["size"].max()
        scratch = np.zeros((2, entries), np.int64), np.zeros((3, entries))
        return Lattice(
            padded, axes, groups, *scratch, np.zeros(count + 1, np.int64), np.zeros((2, count + 1))
        )

    def cell(self, seen_entry: int, input_entry: int) -> int:
        first = self.cells[SEEN, seen_entry] * self.groups[INPUTS]["size"]
        return first + self.cells[INPUTS, input_entry]

    def level_in(self, cell: int, driver: int) -> float:
        return self.nodes[
            driver, 1, cell // self.axes[driver]["stride"] % self.axes[driver]["size"]
        ]


@compiled_apart
def lay_out(lattice: Lattice, laws: Laws, step: int, least: float) -> None:
    """List the cells of both groups for one step, leaving out those less likely than `least`."""
    mass, position, share = lattice.weights[2], lattice.point[0], lattice.point[1]
    for group in range(2):
        about, cells, count = lattice.groups[group], lattice.cells[group], 0
        first, last = about["first"], about["last"]
        for point in range(laws.chances.shape[2]):
            chance = laws.chances[step, group, point]
            if chance < least / 3:
                continue
            for driver in range(first, last):
                value, size = laws.values[step, driver, point], lattice.axes[driver]["size"]
                position[driver] = position_among(lattice.nodes[driver, 0], size, value)
            strides = lattice.axes["stride"][first:last]
            for index in range(find_corners(position[first:last], strides, lattice.corner, share)):
                cell = lattice.corner[index]
                if mass[cell] == 0:
                    cells[count] = cell
                    count += 1
                mass[cell] += chance * share[index]
        kept, total = 0, 0.0
        for entry in range(count):
            cell = cells[entry]
            if mass[cell] >= least:
                cells[kept], lattice.weights[group, kept] = cell, mass[cell]
                kept, total = kept + 1, total + mass[cell]
            mass[cell] = 0.0
        about["count"] = kept
        for entry in range(kept):
            lattice.weights[group, entry] /= total
