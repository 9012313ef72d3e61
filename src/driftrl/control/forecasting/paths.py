"""Joint paths of the drivers, by ensemble copula coupling (Schefzik and others 2013).

At each step the paths take one value from each equally likely slice of that lead's law, so a few
cover it evenly. Which path takes which is decided by a score: the step's own shock, plus the
earlier shocks times the responses to them, plus a lasting shock for the width that those leave
unexplained. The drivers' shocks are paired in the order of their recent errors.
"""

import math

import numpy as np

from driftrl.control.constants import PATHS
from driftrl.control.forecasting.form import limits_of, to_model, to_reading
from driftrl.control.forecasting.looking import (
    EXACT,
    LEAD,
    MEAN,
    SIZE,
    cut_slices,
    fill_law,
    rank_of,
)
from driftrl.control.forecasting.predictor import Predictor, Scratch
from driftrl.control.forecasting.tracks import N_SPANS, RATIO, SPANS, between_spans
from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import compiled, kernel
from driftrl.jit.random import uniform_at

SPARE_ROWS = 4


@kernel
def draw_paths(
    model: Predictor,
    scratch: Scratch,
    outlook: Floats,
    key: np.uint64,
    orders: Ints,
    work: Floats,
    paths: Floats,
) -> None:
    """The number of paths is a multiple of PATHS. `orders` and `work` are zeros, with SPARE_ROWS
    more rows than there are steps."""
    (steps, n_drivers, count), n_seen = paths.shape, model.about[0]["seen"]
    for step in range(steps + 1):
        for path in range(count):
            other = int(uniform_at(key, step * count + path) * (path + 1))
            orders[step, path], orders[step, other] = orders[step, other], path
    totals, shocks, scores, slices = work[: steps + 1], work[-3], work[-2], work[-1]
    for driver in range(n_drivers):
        for point in range(PATHS):
            rank, each = rank_of(model.recent_errors[driver], point), count // PATHS
            for turn in range(each):
                shocks[point * each + turn] = (2 * (rank * each + turn) + 1) / count - 1
        for step in range(steps):
            found, values = outlook[step, driver], paths[step, driver]
            for path in range(count):
                scores[path] = shocks[orders[step, path]]
                totals[step + 1, path] = totals[step, path] + scores[path]
            if not found[SIZE]:
                values[:] = found[EXACT]
                continue
            variance = _add_responses(model, driver, totals, step, found[LEAD], scores)
            width = model.width(driver, found[LEAD])
            lasting = math.sqrt(max(0.0, width**2 - variance))
            for path in range(count):
                scores[path] += lasting * shocks[orders[steps, path]]
            fill_law(model, driver, found, found[LEAD], scratch.law)
            cut_slices(scratch.law, slices)
            _deal(slices, scores, orders[-2], orders[-1], values)
            near, further = between_spans(found[LEAD])
            for seen in range(n_seen * (driver >= n_seen)):
                # An input's law is given the signals, so each path adds the effect of its own.
                weight = model.regression.weights[driver, near + (further > 0.5), seen - n_seen]
                for path in range(count * (outlook[step, seen, SIZE] > 0)):
                    signal = to_model(model.scales[seen], paths[step, seen, path])
                    values[path] += weight * (signal - outlook[step, seen, MEAN])
            scale = model.scales[driver]
            limits = limits_of(scale, found[MEAN])
            for path in range(count):
                values[path] = to_reading(scale, values[path], limits)


@compiled
def _add_responses(
    model: Predictor, driver: int, totals: Floats, step: int, lead: float, scores: Floats
) -> float:
    """From the running totals of the shocks. Return the scores' variance, in a shock's."""
    variance, newest, oldest = 1.0, step, max(0, step + 1 - round(lead))
    for span in range(N_SPANS):
        first = max(oldest, step - int(SPANS[span] * math.sqrt(RATIO)))
        response = model.leads[driver, span]["response"]
        for path in range(len(scores) * (first < newest)):
            scores[path] += response * (totals[newest, path] - totals[first, path])
        variance, newest = variance + (newest - first) * response**2, first
    return variance


@compiled
def _deal(slices: Floats, scores: Floats, bins: Ints, places: Ints, values: Floats) -> None:
    """Give out the slices in the order of the scores, by a counting sort."""
    least, most = np.inf, -np.inf
    for score in scores:
        least, most = min(least, score), max(most, score)
    places[:], scale = 0, (len(scores) - 1) / (most - least)
    for path in range(len(scores)):
        bins[path] = round((scores[path] - least) * scale)
        places[bins[path]] += 1
    for place in range(1, len(places)):
        places[place] += places[place - 1]
    for path in range(len(scores)):
        places[bins[path]] -= 1
        values[path] = slices[places[bins[path]]]
