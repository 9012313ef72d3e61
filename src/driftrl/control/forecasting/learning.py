"""How the predictor learns from finished rows, in order of time.

Each span keeps an *origin*, which is a copy of the unit's running means. The rows that follow teach
that span's regression and its law of errors, and then the origin is renewed.
"""

import math
from typing import Any

import numpy as np

from driftrl.control.constants import MEMORY, PATHS, PRIOR_ROWS, SIGMAS
from driftrl.control.forecasting.analogues import BIN_WIDTH
from driftrl.control.forecasting.censoring import drawn_between
from driftrl.control.forecasting.errors import LEAST_SIZE, density_at, unswollen
from driftrl.control.forecasting.features import fill_features
from driftrl.control.forecasting.fitting import refit
from driftrl.control.forecasting.form import (
    MOST_PULL,
    from_model,
    held,
    level_of,
    slope_at,
    to_model,
)
from driftrl.control.forecasting.history import (
    CELLS,
    DRAWN,
    DRIVERS,
    EXPECTED,
    IS_CLOSED,
    TOLD,
    UPPER,
    VALUE,
    WALL,
)
from driftrl.control.forecasting.pooling import origin_of
from driftrl.control.forecasting.predictor import (
    ROUGH_SPAN,
    Predictor,
    Scratch,
    absorb,
    foresee_driver,
    settle,
)
from driftrl.control.forecasting.tracks import (
    AMOUNT,
    FACTOR,
    N_SPANS,
    PRESENT,
    RATIO,
    SCALED,
    SPANS,
    Tracks,
    copy_means,
)
from driftrl.core.arrays import Floats, Ints, Records
from driftrl.jit.compile import compiled, compiled_apart, kernel
from driftrl.jit.random import INCREMENT, uniform_at

# In IS_CLOSED, this marks a row that was filled in. It moves a unit's means, and teaches nothing.
FILLED_IN = 2.0
# A span learns from the leads that are nearest to it. An odd length keeps its origins from keeping
# a cycle's time.
_LIVES = (SPANS * RATIO**0.5).astype(np.int64) | 1
# The rows from one origin are much alike, so a long span learns from only some of them.
_STRIDES = np.maximum(1, SPANS / SPANS[3]).astype(np.int64)
# A regression has many weights to settle, so it remembers this many times as long.
_ROWS_PER_FIT, _FIT_MEMORY = 32, 4


@kernel
def learn_rows(
    model: Predictor, tracks: Tracks, scratch: Scratch, units: Ints, rows: Floats
) -> None:
    """`units` has the unit of each row, or one for all."""
    for index in range(len(rows)):
        row, unit = rows[index], units[min(index, len(units) - 1)]
        summaries, means = tracks.summaries[unit], tracks.means[unit]
        for span in range(1, N_SPANS * (len(summaries) > 0)):
            if _lead_of(span, summaries[0]["steps"]) == 1:
                copy_means(means[PRESENT], means[PRESENT + span])
        for driver in range(len(summaries)):
            cells, entry = row[DRIVERS + CELLS * driver :], scratch.step[driver]
            summary, entry["told"] = summaries[driver], np.nan
            if model.about[0]["slots"]:
                tracks.enter_slot(unit, driver, model.slot_at(row[WALL]))
            foresee_driver(model, tracks, unit, summary, means, driver, row[WALL], scratch)
            summary["streak"] = summary["streak"] + 1 if cells[UPPER] == np.inf else 0.0
            entry["value"] = cells[VALUE]
            if cells[UPPER] > cells[VALUE]:
                luck = uniform_at(INCREMENT, model.about[0]["rows"])
                entry["value"] = drawn_between(
                    model.scales[driver], entry, cells[VALUE], cells[UPPER], summary["streak"], luck
                )
            cells[DRAWN] = entry["value"]
            settle(model, driver, entry)
            if not np.isnan(entry["value"]):
                summary["visit_total"] += entry["series"][SCALED]
                summary["visit_count"] += 1
                if summary["seen"] and row[IS_CLOSED] != FILLED_IN:
                    _learn(model, summary, means, scratch, driver, row)
        for driver in range(len(summaries)):
            absorb(summaries[driver], means[PRESENT, driver], scratch.step[driver])
            summaries[driver]["steps"] += 1
        model.about[0]["rows"] += 1


@compiled
def _lead_of(span: int, steps: float) -> int:
    return (int(steps) - int(SPANS[span])) % _LIVES[span] + 1


@compiled_apart
def _learn(
    model: Predictor, summary: Any, means: Floats, scratch: Scratch, driver: int, row: Floats
) -> None:
    entry, scale, sums = scratch.step[driver], model.scales[driver], model.tallies[driver]
    cells, forecast = row[DRIVERS + CELLS * driver :], entry["forecast"]
    error = entry["series"][SCALED] - forecast
    # A fleet's many rows go in equal parts to steadier estimates and to a shorter memory.
    memory = MEMORY * math.sqrt(model.about[0]["units"])
    if np.isnan(cells[EXPECTED]):
        cells[EXPECTED] = from_model(scale, forecast)
    if not np.isnan(cells[TOLD]):
        told = forecast + min(MOST_PULL, max(-MOST_PULL, to_model(scale, cells[TOLD]) - forecast))
        model.trust.learn(driver, forecast, told, forecast + error)
    if entry["value"] != scale["floor"]:
        level, chances = level_of(scale, forecast), scratch.law[0]
        model.errors.fill_chances(driver, 1.0, level, chances)
        rival = density_at(chances, error / entry["size"], entry["swell"]) / entry["size"]
        rival *= BIN_WIDTH * (scale["high"] - scale["low"])
        model.analogues.learn(driver, level, level_of(scale, forecast + error), rival, memory)
    for span in range(N_SPANS):
        lead, is_set = (
            _lead_of(span, summary["steps"]),
            means[PRESENT + span, driver, FACTOR, 0] > 0,
        )
        if is_set and RATIO**0.5 * lead > SPANS[span] and lead % _STRIDES[span] == 0:
            _learn_lead(model, summary, means, scratch, driver, span, lead, memory)
    if model.about[0]["is_pooled"]:
        _learn_factors(model, means[PRESENT], scratch.step, driver, row[WALL])
    kept, roughness = 1 - 1 / memory, summary["roughness"]
    change = forecast - summary["forecast"] if summary["seen"] > 1 else 0.0
    summary["forecast"], sums["count"] = forecast, kept * sums["count"] + 1
    sums["level"] = kept * sums["level"] + forecast
    sums["level_power"] = kept * sums["level_power"] + forecast**2
    sums["change_power"] = kept * sums["change_power"] + change**2
    if entry["value"] != scale["floor"]:
        model.errors.add_size(driver, level_of(scale, forecast), error, memory)
        surprise = min(SIGMAS, abs(error) / entry["size"] - 1)
        sums["agreement"] = kept * sums["agreement"] + roughness * surprise
        sums["distance"] = kept * sums["distance"] + roughness**2
        summary["roughness"] += (surprise - roughness) / ROUGH_SPAN
    z = error / (entry["size"] * entry["swell"])
    model.recent_errors[driver, model.about[0]["rows"] % PATHS] = z
    _watch_level(summary, z)
    sums["rows"] += 1
    sums["unsolved"] += 1
    if sums["unsolved"] >= min(_ROWS_PER_FIT, sums["rows"] / PRIOR_ROWS):
        refit(model, driver, math.exp(-sums["unsolved"] / memory / _FIT_MEMORY), scratch.law)
        sums["unsolved"] = 0


@compiled
def _learn_lead(
    model: Predictor,
    summary: Any,
    means: Floats,
    scratch: Scratch,
    driver: int,
    span: int,
    lead: int,
    memory: float,
) -> None:
    entry, scale, sums = scratch.step[driver], model.scales[driver], model.leads[driver, span]
    value, features = entry["series"][SCALED], scratch.features
    seen = summary["seen"] + 1 - lead
    base = fill_features(model, means, PRESENT + span, seen, driver, scratch.step, features)
    forecast = base + model.regression.predict(driver, span, features)
    forecast = held(scale, forecast, means[PRESENT + span, driver, SCALED, 0])
    level, pooled = level_of(scale, forecast), max(LEAST_SIZE, model.errors.pooled_size(driver))
    size = model.errors.size(driver, level)
    width, swell = sums["width"], 1.0 if span else entry["swell"]
    spread, error, is_floored = (
        size * width * swell,
        value - forecast,
        entry["value"] == scale["floor"],
    )
    # The errors from one origin repeat each other, so together they count as about one row.
    rows = _STRIDES[span] / lead
    # An outlier counts in proportion and not squared, as in Huber's loss.
    weight = rows / spread**2 / max(1.0, abs(error) / spread / SIGMAS)
    model.regression.add(driver, span, features, value - base, weight)
    z = np.nan if is_floored else unswollen(error / size / width, swell)
    # A long lead's rows are few, and would otherwise be remembered for years.
    model.errors.add_shape(driver, span, level, z, rows, max(4 * PRIOR_ROWS, memory / SPANS[span]))
    if not is_floored:
        sums["total"] += rows * abs(error) / pooled
        # Against the same rows' errors a step ahead, so that their luck cancels.
        sums["rows"] += rows * abs(value - entry["forecast"]) / pooled
        # Student's t with three degrees of freedom, in terms that compare across scales.
        # A count is no sharper than its rounding.
        slope = slope_at(scale, entry["value"])
        spread = math.hypot(spread, slope * scale["is_whole"] / 2)
        z = (to_model(scale, entry["value"]) - forecast) / spread
        density = slope / spread / (1 + z**2 / 3) ** 2
        model.tallies[driver]["likelihood"] += rows * math.log(density)


@compiled
def _learn_factors(
    model: Predictor, means: Floats, step: Records, driver: int, wall: float
) -> None:
    """Against the unit's level at the middle span."""
    scale, about, pool, entry = model.scales[driver], model.about[0], model.pool, step[driver]
    origin, span = origin_of(scale), N_SPANS // 2
    mean = entry["series"][FACTOR] * means[driver, AMOUNT, span] / means[driver, FACTOR, span]
    if not mean > 0:
        return
    size = model.errors.size(driver, level_of(scale, to_model(scale, origin + mean)))
    weight = (mean * slope_at(scale, origin + mean) / size) ** 2
    ratio = entry["series"][AMOUNT] / mean
    if pool.slots():
        pool.learn_cycle(driver, model.slots_before(wall), ratio * entry["cycle"], weight)
    if about["has_years"]:
        pool.learn_year(driver, wall, ratio * entry["year"], weight)
    for seen in range(about["seen"] * (driver >= about["seen"])):
        departure = step[seen]["series"][SCALED] - means[seen, SCALED, span]
        pool.learn_effect(driver, seen, departure, ratio, weight)


@compiled
def _watch_level(summary: Any, z: float) -> None:
    """A two-sided CUSUM. Once the level has plainly moved, the running means start afresh.

    Without it, servers would take some fifty steps to follow a load that stops.
    """
    drift = abs(summary["drift"]) * (summary["drift"] * z > 0)
    drift = max(0.0, drift + min(abs(z), SIGMAS) - SIGMAS / 2)
    summary["drift"] = math.copysign(drift, z)
    if drift > 2 * SIGMAS:
        summary["seen"] = summary["drift"] = 0.0
