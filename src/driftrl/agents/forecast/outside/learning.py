"""How the predictor learns from a unit's history, one finished row at a time."""

import math

import numpy as np

from driftrl.agents.forecast.outside.form import (
    from_model,
    level_of,
    log_slope,
    to_model,
)
from driftrl.agents.forecast.outside.predictor import (
    PAIRINGS,
    VOLATILITY_RATE,
    Predictor,
    bridge,
    take_step,
)
from driftrl.agents.forecast.outside.track import (
    LOGGED,
    Track,
)
from driftrl.core.arrays import Records
from driftrl.jit.compile import compiled, compiled_apart, kernel

# Errors beyond this many usual ones count in proportion, not squared, as in Huber's loss.
_HUBER = 3.0
# The weight of an error's effect on each later forecast, relative to the one before.
_ECHO = 0.75
_LONG_MEMORY = 2000.0


@compiled
def settle(model: Predictor, track: Track) -> None:
    """Learn from the rows that are ready, in order."""
    marks = track.marks[0]
    while track.can_settle():
        place = marks["settled"] % len(track.rows)
        row, clock = track.rows[place], track.clocks[place]
        bridge(model, track, track.summaries, marks["clock"], clock)
        if model.about[0]["slots"] and model.slot_at(clock) != marks["slot"]:
            track.enter_slot(model.slot_at(clock))
        for reading in range(len(row)):
            model.step[reading]["value"] = row[reading]["value"]
            model.step[reading]["told"] = np.nan
        take_step(model, track, track.summaries, clock)
        _learn(model, track, row)
        marks["clock"] = clock
        marks["settled"] += 1


@compiled_apart
def _learn(model: Predictor, track: Track, row: Records) -> None:
    """From the step just taken."""
    for reading in range(len(row)):
        summary, entry, scale = track.summaries[reading], model.step[reading], model.scales[reading]
        if np.isnan(entry["value"]):
            continue
        forecast, absorbed = entry["forecast"], summary["means"][0]
        summary["visit_total"] += absorbed
        summary["visit_count"] += 1
        previous, echo = summary["last_forecast"], summary["echo"]
        summary["last_forecast"], summary["echo"] = forecast, _ECHO * echo + absorbed - forecast
        if summary["seen"] < 2:
            continue
        actual, size = to_model(scale, entry["value"]), entry["size"] * entry["swell"]
        error, sums = actual - forecast, model.tallies[reading]
        kept = 1 - 1 / _LONG_MEMORY
        sums["count"] = kept * sums["count"] + 1
        sums["level"] = kept * sums["level"] + forecast
        sums["level_power"] = kept * sums["level_power"] + forecast**2
        change = forecast - previous if summary["seen"] > 2 else 0.0
        sums["change_power"] = kept * sums["change_power"] + change**2
        sums["pull"] = kept * sums["pull"] + change * echo
        sums["push"] = kept * sums["push"] + (absorbed - forecast) ** 2
        if entry["has_cycle"]:
            sums["swing"] = kept * sums["swing"] + entry["swing"] * (absorbed - entry["swing_from"])
            sums["swing_power"] = kept * sums["swing_power"] + entry["swing"] ** 2
        # Where errors vanish, as for solar power at night, rows must not outweigh all the others.
        variance = 1.6 * size**2 + 0.2 * model.errors.pooled_size(reading) ** 2 + 1e-6
        precision = 1 / variance / max(1.0, abs(absorbed - forecast) / (_HUBER * variance**0.5))
        features = model.features[reading]
        model.regression.learn(reading, features, absorbed - entry["base"], precision)
        pulled = absorbed - forecast
        level, is_floored = level_of(scale, forecast), entry["value"] == scale["floor"]
        if scale["floor"] > -np.inf:
            model.errors.learn_floor(reading, level, is_floored)
        if not is_floored:
            # Student's t with four degrees of freedom.
            fit = -2.5 * math.log1p((error / size) ** 2 / 4) - math.log(size)
            sums["likelihood"] += fit + log_slope(scale, entry["value"])
            in_sizes = error / entry["size"]
            density = model.errors.density(reading, level, in_sizes, entry["swell"], model.chances)
            density *= (scale["high"] - scale["low"]) / entry["size"]
            model.analogues.learn(reading, level, level_of(scale, absorbed), density)
            surprise = model.errors.learn(reading, level, summary["volatility"], pulled)
            summary["volatility"] += VOLATILITY_RATE * (surprise - summary["volatility"])
        model.recent_errors[reading, model.about[0]["rows"] % PAIRINGS] = error / size
        if not np.isnan(row[reading]["told"]):
            model.trust.learn_told(
                reading, forecast, to_model(scale, row[reading]["told"]), absorbed
            )
        elif row[reading]["lag"] == LOGGED:
            row[reading]["expected"] = from_model(scale, forecast)
        elif row[reading]["lag"] and not np.isnan(row[reading]["expected"]):
            late_error = absorbed - to_model(scale, row[reading]["expected"])
            model.trust.learn_lag(reading, pulled, late_error)
    model.about[0]["rows"] += 1


@kernel
def catch_up(model: Predictor, track: Track) -> None:
    settle(model, track)
