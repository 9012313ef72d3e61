"""What all pairs share at one moment: a few learned moods, and the phase of a cycle.

Each series is regressed, by recursive least squares, on the features (1, moods, waves). A mood is a
running average of recent residuals projected on its own loadings, so moods and loadings find each
other as in subspace tracking. A load that moves every pair at once shows up as a mood, and what was
learned the last time the mood was like this applies at once. The waves are harmonics of the period.
"""

import math
from typing import Any

import numpy as np

from driftrl.agents.adaptive.tuning import N_MOODS, TINY, Tuning
from driftrl.core.arrays import Records, records
from driftrl.jit.compile import compiled
from driftrl.jit.lanes import Lanes, larger, load, root, smaller, store, total

FIRST_WAVE = 1 + N_MOODS


def new_context(harmonics: int, period: int, tuning: Tuning) -> Records:
    """`period` is 0 while there is none, and `start` is a step at which the phase was 0."""
    size = FIRST_WAVE + 2 * harmonics
    rows = "features", "gain", "prior", "signal", "mood", "power", "rate", "lead", "is_mood"
    context = records(
        1,
        period=np.float64,
        start=np.float64,
        **dict.fromkeys(rows, (np.float32, size)),
        identity=(np.float32, (size, size)),
    )
    harmonic, moods = np.repeat(np.arange(harmonics) + 1.0, 2), np.s_[0, 1:FIRST_WAVE]
    slowness = tuning.ladder ** np.arange(N_MOODS)
    context["prior"][0, 1:] = tuning.context_prior / np.append(np.ones(N_MOODS), harmonic**2)
    context["rate"][moods] = 1 / (tuning.quickest_mood * slowness)
    context["lead"][moods], context["is_mood"][moods] = 1 / slowness, 1.0
    context["power"] = np.where(context["is_mood"], context["rate"], 1.0)
    context["features"][0, 0], context["period"], context["identity"] = 1.0, period, np.eye(size)
    set_time(context[0], 0)
    return context


@compiled
def predict(context: Any, loadings: Any) -> float:
    return total(load(loadings) * load(context["features"]))


@compiled
def variance(context: Any, covariance: Any) -> float:
    """Of `predict`, in units of the noise."""
    return max(0.0, total(_product(context, covariance) * load(context["features"])))


@compiled
def _product(context: Any, covariance: Any) -> Lanes:
    """The covariance times the features. With no period the waves are 0, and are skipped."""
    found = load(covariance, 0)
    for row in range(1, FIRST_WAVE):
        found = found + load(covariance, row) * context["features"][row]
    if context["period"]:
        for row in range(FIRST_WAVE, len(covariance)):
            found = found + load(covariance, row) * context["features"][row]
    return found


@compiled
def start_regression(context: Any, covariance: Any) -> None:
    """The posterior after one observation, under a flat prior on the constant."""
    features, constant = context["features"], 1.0
    for row in range(1, len(covariance)):
        for column in range(1, len(covariance)):
            covariance[row, column] = 0.0
        prior = context["prior"][row]
        covariance[row, row] = prior
        covariance[0, row] = covariance[row, 0] = -prior * features[row]
        constant += prior * features[row] ** 2
    covariance[0, 0] = constant


@compiled
def weigh_observation(context: Any, covariance: Any, drift: float) -> float:
    """Set the gain that `learn` applies to each of a pair's series, and return its size."""
    gain = _product(context, covariance)
    spread = 1 + total(gain * load(context["features"]))
    precision = 1 / spread
    if spread < 1:  # Rounding has made a variance negative.
        start_regression(context, covariance)
        precision = 0.0
    store(context["gain"], gain)
    for row in range(len(covariance) if context["period"] else FIRST_WAVE):
        settled = load(covariance, row) - gain * context["gain"][row] * precision
        # Directions that no observation excites would otherwise grow without bound.
        drifted = load(context["identity"], row) * (settled < 1.0) * min(1.0, drift)
        store(covariance, settled + drifted, row)
    store(context["gain"], gain * precision)
    return 1 - precision


@compiled
def learn(context: Any, loadings: Any, observed: float, precision: float, lead: float) -> float:
    """Correct one series, and return what had been predicted for it.

    `lead` standardises a reward's residual, and is 0 for a chance.
    """
    predicted, known = predict(context, loadings), load(loadings)
    # The swing stays in, so that a load needs one loading and not one for each harmonic.
    residual = observed - np.float64(loadings[0])
    signal = load(context["lead"]) * (lead * residual) + known * (precision * residual)
    store(context["signal"], load(context["signal"]) + signal)
    store(loadings, known + load(context["gain"]) * (observed - predicted))
    return predicted


@compiled
def settle_moods(context: Any, smoothing: float, cap: float) -> None:
    """Fold in the step's signals, and scale each mood to unit variance."""
    mood, power, is_mood = load(context["mood"]), load(context["power"]), load(context["is_mood"])
    signal = larger(smaller(load(context["signal"]), cap), -cap)
    mood = mood + (signal + TINY - mood) * load(context["rate"])
    power = power + (mood * mood - power) * smoothing + TINY * TINY
    scaled = larger(smaller(mood / root(power), cap), -cap)
    store(context["signal"], 0.0)
    store(context["mood"], mood)
    store(context["power"], power)
    store(context["features"], scaled + load(context["features"]) * (1 - is_mood))


@compiled
def fade_moods(context: Any, steps: int) -> None:
    for index in range(1, FIRST_WAVE):
        kept = math.exp(-steps * context["rate"][index])
        context["mood"][index] *= kept
        context["features"][index] *= kept


@compiled
def set_time(context: Any, step: int) -> None:
    if not context["period"]:
        return
    features, turns = context["features"], (step - context["start"]) / context["period"]
    angle = 2 * math.pi * (turns - math.floor(turns))
    turn_cos, turn_sin, cos, sin = math.cos(angle), math.sin(angle), 1.0, 0.0
    for index in range(FIRST_WAVE, len(features), 2):
        cos, sin = cos * turn_cos - sin * turn_sin, cos * turn_sin + sin * turn_cos
        features[index], features[index + 1] = sin, cos
