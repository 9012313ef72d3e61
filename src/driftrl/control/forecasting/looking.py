"""From a unit's running means to the outlook for its coming steps, and to their laws."""

import numpy as np

from driftrl.control.constants import PATHS
from driftrl.control.contracts import Laws
from driftrl.control.forecasting.analogues import BINS
from driftrl.control.forecasting.errors import POINTS, Z_VALUES, swollen
from driftrl.control.forecasting.form import from_model, level_of, limits_of, to_model, to_reading
from driftrl.control.forecasting.history import CELLS, DRIVERS, TOLD, VALUE, WALL
from driftrl.control.forecasting.predictor import (
    Predictor,
    Scratch,
    absorb,
    foresee_driver,
    settle,
)
from driftrl.control.forecasting.tracks import PASSING, PRESENT, Tracks, copy_means
from driftrl.core.arrays import Floats
from driftrl.jit.compile import compiled, compiled_apart, kernel

# An outlook is [steps, drivers, these]. SIZE is of an error a step ahead, and LEAD counts from the
# last value. A forecast IS_OWN if nothing was told. A driver that is known has a size of 0, and its
# value EXACT.
MEAN, SIZE, SWELL, LEAD, IS_OWN, EXACT, FIELDS = range(7)
LAW_POINTS = POINTS + BINS


@kernel
def look(
    model: Predictor,
    tracks: Tracks,
    scratch: Scratch,
    unit: int,
    open_rows: Floats,
    coming: Floats,
    outlook: Floats,
    laws: Laws,
) -> None:
    """Fill the outlook, and the laws of as many of its steps as there is room for.

    `open_rows` are the steps that have not been learned, and `coming` starts with the present.
    Steps beyond it follow at the usual pace, with nothing known or told.
    """
    summaries, means = scratch.summaries, scratch.means
    for driver in range(len(summaries)):
        summaries[driver] = tracks.summaries[unit, driver]
    for kind in (PASSING, PRESENT):
        copy_means(tracks.means[unit, kind], means[kind])
    for step in range(-len(open_rows), len(outlook)):
        beyond = max(0, step + 1 - len(coming))
        row = open_rows[step] if step < 0 else coming[step - beyond]
        wall = row[WALL] + beyond * model.about[0]["pace"]
        for driver in range(len(summaries)):
            entry, cells = scratch.step[driver], row[DRIVERS + CELLS * driver :]
            entry["value"] = np.nan if beyond else cells[VALUE]
            entry["told"] = np.nan if beyond else cells[TOLD]
            foresee_driver(model, tracks, unit, summaries[driver], means, driver, wall, scratch)
            settle(model, driver, entry)
            if step >= 0:
                found, scale = outlook[step, driver], model.scales[driver]
                value = entry["value"]
                # The decision itself must allow for a first ray.
                value = scale["floor"] if step and entry["is_idle"] and np.isnan(value) else value
                is_known = not np.isnan(value)
                found[MEAN] = to_model(scale, value) if is_known else entry["forecast"]
                found[SIZE], found[SWELL] = 0.0 if is_known else entry["size"], entry["swell"]
                found[IS_OWN] = np.isnan(entry["told"])
                found[LEAD] = 1 + summaries[driver]["age"]
                found[EXACT] = value if is_known else from_model(scale, found[MEAN])
        for driver in range(len(summaries)):
            absorb(summaries[driver], means[PRESENT, driver], scratch.step[driver])
    for step in range(len(laws.values)):
        _lay_out(model, scratch, outlook[step], step == 0, laws, step)
        for driver in range(outlook.shape[1]):
            following = outlook[step + 1, driver, MEAN]
            laws.levels[step, 1, driver] = level_of(model.scales[driver], following)


@kernel
def lay_out_levels(model: Predictor, scratch: Scratch, outlook: Floats, laws: Laws) -> None:
    """For forecasts at the levels that `laws` holds. `outlook` is scratch for one step."""
    for step in range(len(laws.values)):
        for driver in range(len(outlook)):
            scale, level, found = (
                model.scales[driver],
                laws.levels[step, 0, driver],
                outlook[driver],
            )
            found[MEAN] = scale["low"] + level * (scale["high"] - scale["low"])
            found[SIZE], found[SWELL], found[IS_OWN] = model.errors.size(driver, level), 1.0, 1.0
            laws.levels[step, 1, driver] = level_of(scale, model.reverted(driver, found[MEAN]))
        _lay_out(model, scratch, outlook, True, laws, step)


@compiled_apart
def _lay_out(
    model: Predictor, scratch: Scratch, outlook: Floats, in_detail: bool, laws: Laws, step: int
) -> None:
    """A lone doubtful driver of a group keeps its whole law. Several are cut into equally likely
    slices, and paired in the order of their recent errors (the Schaake shuffle)."""
    n_seen, law = model.about[0]["seen"], scratch.law
    for group in range(2):
        first, last, doubtful = n_seen * group, len(outlook) if group else n_seen, 0
        chances = laws.chances[step, group]
        chances[:] = 0.0
        for driver in range(first, last):
            doubtful += outlook[driver, SIZE] > 0
        chances[: PATHS if doubtful > 1 else 1] = 1 / PATHS if doubtful > 1 else 1.0
        for driver in range(first, last):
            scale, found, values = model.scales[driver], outlook[driver], laws.values[step, driver]
            laws.levels[step, 0, driver] = level_of(scale, found[MEAN])
            laws.levels[step, 2, driver] = model.gain(driver) if found[SIZE] else 0.0
            if not found[SIZE]:
                values[:] = found[EXACT]
                continue
            fill_law(model, driver, found, 1.0, law)
            if doubtful == 1:
                for point in range(POINTS):
                    chances[point] = law[0, point]
                    values[point] = from_model(scale, law[1, point])
                if in_detail and found[IS_OWN]:
                    _mix_analogues(model, driver, laws.levels[step, 0, driver], chances, values)
            else:
                cut_slices(law, values[:PATHS])
                for point in range(PATHS):
                    law[1, point] = values[rank_of(model.recent_errors[driver], point)]
                limits = limits_of(scale, found[MEAN])
                for point in range(PATHS):
                    values[point] = to_reading(scale, law[1, point], limits)


@compiled
def _mix_analogues(
    model: Predictor, driver: int, level: float, chances: Floats, values: Floats
) -> None:
    scale = model.scales[driver]
    share = model.analogues.fill(driver, level, chances[POINTS:], values[POINTS:])
    for point in range(1, POINTS):
        chances[point] *= 1 - share
    for point in range(POINTS, LAW_POINTS):
        if chances[point]:
            chances[point] *= 1 - chances[0]
            scaled = scale["low"] + values[point] * (scale["high"] - scale["low"])
            values[point] = from_model(scale, scaled)


@compiled_apart
def fill_law(model: Predictor, driver: int, outlook: Floats, lead: float, law: Floats) -> None:
    """[(chance, value on the scale), points], in rising order."""
    scale, mean = model.scales[driver], outlook[MEAN]
    luck = model.errors.fill_chances(driver, lead, level_of(scale, mean), law[0])
    size, floor = outlook[SIZE] * model.width(driver, lead), scale["scaled_floor"]
    for point in range(POINTS):
        law[1, point] = max(floor, mean + size * swollen(Z_VALUES[point] - luck, outlook[SWELL]))
    law[1, 0] = floor if floor > -np.inf else law[1, 1]


@compiled_apart
def cut_slices(law: Floats, slices: Floats) -> None:
    """The mean of each of so many equally likely slices, in rising order."""
    point, left = 0, law[0, 0]
    for index in range(len(slices)):
        needed, slices[index] = 1 / len(slices), 0.0
        while needed > left and point + 1 < POINTS:
            slices[index] += len(slices) * left * law[1, point]
            needed, point, left = needed - left, point + 1, law[0, point + 1]
        slices[index] += len(slices) * needed * law[1, point]
        left -= needed


@compiled
def rank_of(errors: Floats, point: int) -> int:
    rank = 0
    for other in range(len(errors)):
        is_tied = (errors[other] == errors[point]) & (other < point)
        rank += (errors[other] < errors[point]) | is_tied
    return rank
