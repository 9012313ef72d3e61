"""A forecast's law, as chances on the grid of nodes.

A *cell* is one node of each reading. The signals and the inputs each get a list of cells, because
an action may depend on the first and not on the second. A lone reading keeps its whole histogram.
Several are cut into equally likely slices, paired in the order of their recent errors (the Schaake
shuffle), which keeps each one's law and the way that they move together.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.forecast.outside.analogues import BINS
from driftrl.agents.forecast.outside.errors import Z_VALUES, swollen
from driftrl.agents.forecast.outside.form import from_model, level_of, to_model
from driftrl.agents.forecast.outside.predictor import PAIRINGS, Predictor
from driftrl.core.arrays import Floats, Ints, Records, records
from driftrl.jit.compile import compiled_apart, part
from driftrl.systems.corners import find_corners, strides_of

SIGNALS, INPUTS = 0, 1
_SLIDING = 1 + len(Z_VALUES)
_POINTS = _SLIDING + BINS


@part
class Lattice(NamedTuple):
    nodes: Floats  # [readings, most nodes]
    axes: Records
    strides: Ints  # within the reading's own group
    groups: Records
    cells: Ints  # [2, entries]; this and the rest are scratch
    chances: Floats
    mass: Floats
    law: Floats  # [(chance, value), the floor, each z, and each bin of analogues]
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
        entries = (count + 1) * max(PAIRINGS, _POINTS)
        return Lattice(
            padded,
            axes,
            np.concatenate([strides_of(sizes[:n_signals]), strides_of(sizes[n_signals:])]),
            groups,
            np.zeros((2, entries), np.int64),
            np.zeros((2, entries)),
            np.zeros(groups["size"].max()),
            np.zeros((2, _POINTS)),
            np.zeros((count + 1, PAIRINGS)),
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

    def value_in(self, cell: int, reading: int) -> float:
        return self.nodes[reading, cell // self.strides[reading] % self.axes[reading]["size"]]

    def locate(self, reading: int, value: float) -> float:
        nodes, below, above = self.nodes[reading], 0, self.axes[reading]["size"] - 1
        if not nodes[0] < value < nodes[above]:
            return float(above) if value > nodes[0] else 0.0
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

    def fill_law(self, model: Predictor, reading: int, forecast: Records) -> None:
        mean, size, swell = (
            forecast[reading]["mean"],
            forecast[reading]["size"],
            forecast[reading]["swell"],
        )
        scale, chances, values = model.scales[reading], self.law[0], self.law[1]
        level = level_of(scale, mean)
        model.errors.fill_chances(reading, level, chances[1:_SLIDING])
        has_floor = scale["floor"] > -np.inf and size > 0
        chances[0] = model.errors.floor_chance(reading, level) if has_floor else 0.0
        values[0] = to_model(scale, scale["floor"]) if has_floor else mean
        for cell in range(len(Z_VALUES)):
            chances[cell + 1] *= 1 - chances[0]
            values[cell + 1] = mean + size * swollen(Z_VALUES[cell], swell)

    def add_analogues(self, model: Predictor, reading: int, mean: float) -> None:
        scale, chances, values = model.scales[reading], self.law[0], self.law[1]
        level, off_floor = level_of(scale, mean), 1 - chances[0]
        model.analogues.fill(reading, level, chances[_SLIDING:], values[_SLIDING:])
        left = 1 - model.analogues.share(reading, level)
        for point in range(1, _SLIDING):
            chances[point] *= left
        for point in range(_SLIDING, _POINTS):
            chances[point] *= off_floor
            values[point] = scale["low"] + values[point] * (scale["high"] - scale["low"])

    def cut_slices(self, model: Predictor, reading: int) -> None:
        """Take the mean of each equally likely slice of `law`, and deal them out by rank."""
        chances, cell, errors = self.law[0], 0, model.recent_errors[reading]
        for index in range(PAIRINGS):
            needed, mean = 1 / PAIRINGS, 0.0
            while needed > 1e-12 and cell < _SLIDING:
                taken = min(needed, chances[cell])
                mean += PAIRINGS * taken * self.law[1, cell]
                needed -= taken
                chances[cell] -= taken
                cell += chances[cell] <= 0
            self.slices[-1, index] = self.locate(reading, from_model(model.scales[reading], mean))
        for point in range(PAIRINGS):
            rank = 0
            for other in range(PAIRINGS):
                is_tied = (errors[other] == errors[point]) & (other < point)
                rank += (errors[other] < errors[point]) | is_tied
            self.slices[reading, point] = self.slices[-1, rank]


@compiled_apart
def lay_out(
    lattice: Lattice, model: Predictor, forecast: Records, least: float, in_detail: bool
) -> None:
    """List the cells of both groups for one step, leaving out those less likely than `least`."""
    for group in range(2):
        about = lattice.groups[group]
        first, last, widest = about["first"], about["last"], 0.0
        about["count"] = 0
        for reading in range(first, last):
            widest = max(widest, forecast[reading]["size"])
        is_sliced = widest > 0 and last - first > 1
        for reading in range(first, last if widest else first):
            lattice.fill_law(model, reading, forecast)
            if is_sliced:
                lattice.cut_slices(model, reading)
        points = 1 if widest == 0 else PAIRINGS if is_sliced else _SLIDING
        if in_detail and points == _SLIDING and forecast[first]["is_own"]:
            lattice.add_analogues(model, first, forecast[first]["mean"])
            points = _POINTS
        for point in range(points):
            chance = lattice.law[0, point] if widest and not is_sliced else 1 / points
            if chance < least / 4:
                continue
            for reading in range(first, last):
                if is_sliced:
                    lattice.position[reading] = lattice.slices[reading, point]
                else:
                    value = lattice.law[1, point] if widest else forecast[reading]["mean"]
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
