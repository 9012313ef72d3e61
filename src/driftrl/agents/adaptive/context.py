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

FIRST_WAVE = 1 + N_MOODS


def new_context(harmonics: int, period: int, tuning: Tuning) -> Records:
    """`period` is 0 while there is none, and `start` is a step at which the phase was 0."""
    real, size = np.float64, FIRST_WAVE + 2 * harmonics
    context = records(
        1,
        period=real,
        start=real,
        **dict.fromkeys(("features", "gain", "prior"), (real, size)),
        **dict.fromkeys(("signal", "mood", "power", "rate", "lead"), (real, FIRST_WAVE)),
    )
    harmonic = np.repeat(np.arange(harmonics) + 1.0, 2)
    slowness = tuning.ladder ** np.arange(N_MOODS)
    context["prior"][0, 1:] = tuning.context_prior / np.append(np.ones(N_MOODS), harmonic**2)
    context["rate"][0, 1:] = 1 / (tuning.quickest_mood * slowness)
    context["lead"][0, 1:], context["power"] = tuning.mood_lead / slowness, context["rate"]
    context["features"][0, 0], context["period"] = 1.0, period
    set_time(context[0], 0)
    return context


@compiled
def predict(context: Any, loadings: Any) -> float:
    total = 0.0
    for index in range(len(loadings)):
        total += loadings[index] * context["features"][index]
    return total


@compiled
def variance(context: Any, covariance: Any) -> float:
    """Of `predict`, in units of the noise."""
    if context["period"]:
        return _variance(context["features"], covariance, len(covariance))
    return _variance(context["features"], covariance, FIRST_WAVE)


@compiled
def _variance(features: Any, covariance: Any, size: int) -> float:
    total = 0.0
    for row in range(size):
        below = covariance[row, row] * features[row] / 2
        for column in range(row):
            below += covariance[row, column] * features[column]
        total += 2 * below * features[row]
    return max(0.0, total)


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
    # Two calls, so that each is compiled for a fixed size.
    if context["period"]:
        return _weigh(context, covariance, drift, len(covariance))
    return _weigh(context, covariance, drift, FIRST_WAVE)


@compiled
def _weigh(context: Any, covariance: Any, drift: float, size: int) -> float:
    features, gain, spread = context["features"], context["gain"], 1.0
    for row in range(size):
        # Directions that no observation excites would otherwise grow without bound.
        if covariance[row, row] < 1:
            covariance[row, row] = covariance[row, row] + np.float32(min(1.0, drift))
        total = 0.0
        for column in range(size):
            total += covariance[row, column] * features[column]
        gain[row] = total
        spread += total * features[row]
    precision = 1 / spread
    if spread < 1:  # Rounding has made a variance negative.
        start_regression(context, covariance)
        precision = 0.0
    for row in range(size):
        for column in range(size):
            covariance[row, column] -= np.float32(gain[row] * gain[column] * precision)
    for row in range(size):
        gain[row] *= precision
    return 1 - precision


@compiled
def learn(context: Any, loadings: Any, observed: float, precision: float, lead: float) -> float:
    """Correct one series, and return what had been predicted for it.

    `lead` standardises a reward's residual, and is 0 for a chance.
    """
    predicted = predict(context, loadings)
    # The swing stays in, so that a load needs one loading and not one for each harmonic.
    residual = observed - np.float64(loadings[0])
    for mood in range(1, FIRST_WAVE):
        projection = lead * context["lead"][mood] + precision * np.float64(loadings[mood])
        context["signal"][mood] += residual * projection
    for index in range(len(loadings)):
        loadings[index] += np.float32((observed - predicted) * context["gain"][index])
    return predicted


@compiled
def settle_moods(context: Any, smoothing: float, cap: float) -> None:
    """Fold in the step's signals, and scale each mood to unit variance."""
    for index in range(1, FIRST_WAVE):
        signal = max(-cap, min(cap, context["signal"][index]))
        mood, power = context["mood"][index], context["power"][index]
        mood += (signal + TINY - mood) * context["rate"][index]
        power += smoothing * (mood * mood + TINY - power)
        context["signal"][index], context["mood"][index], context["power"][index] = 0.0, mood, power
        context["features"][index] = max(-cap, min(cap, mood / math.sqrt(power)))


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
    turn, wave = complex(math.cos(angle), math.sin(angle)), 1 + 0j
    for index in range(FIRST_WAVE, len(features), 2):
        wave *= turn
        features[index], features[index + 1] = wave.imag, wave.real
