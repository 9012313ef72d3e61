"""A forecast's law, as chances on the grid of nodes.

A *cell* is one node of each reading. The signals and the inputs each get a list of cells, because
an action may depend on the first and not on the second. A lone reading keeps its whole histogram.
Several are cut into equally likely slices, paired in the order of their recent errors (the Schaake
shuffle), which keeps each one's law and the way that they move together.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.forecast.outside.errors import Z_VALUES
from driftrl.agents.forecast.outside.form import from_model, level_of
from driftrl.agents.forecast.outside.predictor import PAIRINGS, Predictor
from driftrl.core.arrays import Floats, Ints, Records, records
from driftrl.jit.compile import compiled_apart, part
from driftrl.systems.corners import find_corners, strides_of

SIGNALS, INPUTS = 0, 1


@part
class Lattice(NamedTuple):
    nodes: Floats  # [readings, most nodes]
    axes: Records
    strides: Ints  # within the reading's own group
    groups: Records
    cells: Ints  # [2, entries]; this and the rest are scratch
    chances: Floats
    mass: Floats
    z_chances: Floats
    slices: Floats
    position: Floats
    corner: Ints
    share: Floats

    @staticmethod
    def new(nodes: list[Floats], axes: Records, n_signals: int) -> "Lattice":
        count, sizes = len(nodes), [len(each) for each in nodes]
        padded = np.zeros((count, max(sizes, default=1)))
        for row, each in zip(padded, nodes, strict=True):
            row[: len(each)] = each
        axes["size"] = sizes
        groups = records(2, first=np.int64, last=np.int64, size=np.int64, count=np.int64)
        groups[SIGNALS] = 0, n_signals, np.prod(sizes[:n_signals]), 0
        groups[INPUTS] = n_signals, count, np.prod(sizes[n_signals:]), 0
        entries = (count + 1) * max(PAIRINGS, len(Z_VALUES))
        return Lattice(
            padded,
            axes,
            np.concatenate([strides_of(sizes[:n_signals]), strides_of(sizes[n_signals:])]),
            groups,
            np.zeros((2, entries), np.int64),
            np.zeros((2, entries)),
            np.zeros(groups["size"].max()),
            np.zeros(len(Z_VALUES)),
            np.zeros((count, PAIRINGS)),
            np.zeros(count),
            np.zeros(count + 1, np.int64),
            np.zeros(count + 1),
        )

    @staticmethod
    def new_axes(count: int) -> Records:
        axes = records(count, size=np.int64, low=float, high=float, is_whole=np.bool_)
        axes["low"], axes["high"], axes["is_whole"] = np.inf, -np.inf, True
        return axes

    def covers(self, reading: int, value: float) -> bool:
        axis = self.axes[reading]
        return not (value < axis["low"] or value > axis["high"])

    def suits(self, reading: int, value: float) -> bool:
        is_fraction = value != np.floor(value) and not np.isnan(value)
        return self.covers(reading, value) and not (is_fraction and self.axes[reading]["is_whole"])

    def cell(self, signal_entry: int, input_entry: int) -> int:
        first = self.cells[SIGNALS, signal_entry] * self.groups[INPUTS]["size"]
        return first + self.cells[INPUTS, input_entry]

    def locate(self, reading: int, value: float) -> float:
        nodes, below, above = self.nodes[reading], 0, self.axes[reading]["size"] - 1
        if value <= nodes[0] or value >= nodes[above]:
            return 0.0 if value <= nodes[0] else float(above)
        while above - below > 1:
            middle = (below + above) >> 1
            below, above = (middle, above) if nodes[middle] <= value else (below, middle)
        return below + (value - nodes[below]) / (nodes[above] - nodes[below])

    def add_point(self, group: int, chance: float) -> None:
        """Share `chance` among the cells around `position`."""
        about = self.groups[group]
        first, last = about["first"], about["last"]
        count = find_corners(
            self.position[first:last], self.strides[first:last], self.corner, self.share
        )
        for index in range(count):
            cell = self.corner[index]
            if self.mass[cell] == 0:
                self.cells[group, about["count"]] = cell
                about["count"] += 1
            self.mass[cell] += chance * self.share[index]

    def cut_slices(self, model: Predictor, reading: int, mean: float, size: float) -> None:
        """The mean value of each equally likely slice of the reading's law, as positions."""
        scale, cell = model.scales[reading], 0
        model.errors.fill_chances(reading, level_of(scale, mean), self.z_chances)
        for index in range(PAIRINGS):
            needed, z = 1 / PAIRINGS, 0.0
            while needed > 1e-12 and cell < len(Z_VALUES):
                taken = min(needed, self.z_chances[cell])
                z += PAIRINGS * taken * Z_VALUES[cell]
                needed -= taken
                self.z_chances[cell] -= taken
                cell += self.z_chances[cell] <= 0
            self.slices[reading, index] = self.locate(reading, from_model(scale, mean + size * z))


@compiled_apart
def lay_out(lattice: Lattice, model: Predictor, forecast: Records, least: float) -> None:
    """List the cells of both groups for one step, leaving out those less likely than `least`."""
    for group in range(2):
        about = lattice.groups[group]
        first, last, widest = about["first"], about["last"], 0.0
        about["count"] = 0
        for reading in range(first, last):
            widest = max(widest, forecast[reading]["size"])
        is_sliced = widest > 0 and last - first > 1
        points = 1 if widest == 0 else PAIRINGS if is_sliced else len(Z_VALUES)
        for reading in range(first, last if widest else first):
            mean, size = forecast[reading]["mean"], forecast[reading]["size"]
            if is_sliced:
                lattice.cut_slices(model, reading, mean, size)
            else:
                level = level_of(model.scales[reading], mean)
                model.errors.fill_chances(reading, level, lattice.z_chances)
        for point in range(points):
            chance = lattice.z_chances[point] if widest and not is_sliced else 1 / points
            if chance < least / 4:
                continue
            for reading in range(first, last):
                if is_sliced:
                    errors, rank = model.recent_errors[reading], 0
                    for other in range(PAIRINGS):
                        is_tied = (errors[other] == errors[point]) & (other < point)
                        rank += (errors[other] < errors[point]) | is_tied
                    lattice.position[reading] = lattice.slices[reading, rank]
                else:
                    value = forecast[reading]["mean"] + forecast[reading]["size"] * Z_VALUES[point]
                    value = from_model(model.scales[reading], value)
                    lattice.position[reading] = lattice.locate(reading, value)
            lattice.add_point(group, chance)
        kept, total = 0, 0.0
        for entry in range(about["count"]):
            cell = lattice.cells[group, entry]
            if lattice.mass[cell] >= least:
                lattice.cells[group, kept], lattice.chances[group, kept] = cell, lattice.mass[cell]
                kept, total = kept + 1, total + lattice.mass[cell]
            lattice.mass[cell] = 0.0
        about["count"] = kept
        for entry in range(kept):
            lattice.chances[group, entry] /= total
