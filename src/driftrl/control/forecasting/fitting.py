"""Solving a driver's regressions, from the first lead to the last.

A later lead has few independent rows, so its weights are drawn toward what the lead before implies:
that forecast, made after some more steps that go as the first lead foresees.

A lead's *response* is the share of an error that its forecast takes up. Until its own errors show
its width, that is what the responses imply.
"""

import math

from driftrl.control.constants import PRIOR_ROWS
from driftrl.control.forecasting.features import JOINT, N_BANDS
from driftrl.control.forecasting.predictor import Predictor
from driftrl.control.forecasting.tracks import N_SPANS, SPANS
from driftrl.core.arrays import Floats
from driftrl.jit.compile import compiled, compiled_apart


@compiled_apart
def refit(model: Predictor, driver: int, kept: float, scratch: Floats) -> None:
    leads, weights = model.leads[driver], model.regression.weights[driver]
    first, later = scratch[0], scratch[1]
    for span in range(N_SPANS):
        own, lead = weights[span], leads[span]
        for feature in range(len(own)):
            own[feature] = weights[span - 1, feature] if span and model.lasting[feature] else 0.0
        if span:
            _advance(later, first, SPANS[span] - SPANS[span - 1])
        share = 0.0
        for band in range(N_BANDS):
            # Before any row, half of each band is taken to last a step.
            share = share + later[band] if span else 0.5
            own[band] = min(2.0, max(-1.0, share))
            if span and model.about[0]["is_pooled"]:
                own[N_SPANS + band] = weights[span - 1, N_SPANS + band - 1] if band else 0.0
                own[band] -= own[N_SPANS + band]
        model.regression.refit(driver, span, kept)
        for band in range(N_BANDS):
            own[band] += JOINT * own[N_BANDS]
        own[N_BANDS] = 0.0
        _weigh_means(own, model.about[0]["is_pooled"] > 0, later)
        lead["response"] = _response(later)
        if span:
            before, steps = leads[span - 1], SPANS[span] - SPANS[span - 1]
            implied = math.sqrt(before["width"] ** 2 + steps * before["response"] ** 2)
            lead["width"] = (lead["total"] + PRIOR_ROWS * implied) / (lead["rows"] + PRIOR_ROWS)
            lead["total"], lead["rows"] = kept * lead["total"], kept * lead["rows"]
        else:
            _weigh_means(own, model.about[0]["is_pooled"] > 0, first)


@compiled
def _weigh_means(weights: Floats, is_pooled: bool, on_means: Floats) -> None:
    """From the weights of the bands. A fleet's level moves as the mean of the same span does."""
    quicker = 0.0
    for band in range(N_BANDS):
        share = weights[band] + (weights[N_SPANS + band] if is_pooled else 0.0)
        on_means[band], quicker = share - quicker, share
    on_means[N_BANDS] = 1 - quicker


@compiled
def _response(on_means: Floats) -> float:
    total = 0.0
    for span in range(N_SPANS):
        total += on_means[span] / SPANS[span]
    return total


@compiled
def _advance(later: Floats, first: Floats, steps: float) -> None:
    """Make the weights on the means in `later` those of a lead that is so many steps longer."""
    for step in range(math.ceil(steps)):
        length, response = min(1.0, steps - step), min(2.0, max(-1.0, _response(later)))
        for span in range(N_SPANS):
            later[span] += length * (response * first[span] - later[span] / SPANS[span])
