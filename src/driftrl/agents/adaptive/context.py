"""What all pairs share at one moment: a few learned moods, and the time of day.

Each pair's reward and successors are regressed, by recursive least squares, on the features
(1, moods, harmonics of the period). A mood is a running average of recent residuals projected on
its own loadings, so moods and loadings find each other as in subspace tracking. A load that moves
every pair at once shows up as a mood, and what was learned the last time the mood was like this
applies at once.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrl.agents.adaptive.tuning import Tuning
from driftrl.core.arrays import Floats
from driftrl.jit.compile import part
from driftrl.jit.indexing import unsigned

HARMONICS = 6
_MOOD_STEPS = np.array([12.0, 30.0, 100.0, 300.0])
# How much each mood follows the reward's own residual, which starts it off while loadings are zero.
_MOOD_LEADS = np.array([0.5, 0.5, 0.03, 0.03])
_N_MOODS = len(_MOOD_STEPS)
_FIRST_WAVE = 1 + _N_MOODS
# Rows of `vectors`.
_FEATURES, _GAIN, _SIGNAL, _MOOD, _MOOD_POWER = range(5)
_MOOD_CAP = 3.0
_FIRST_POWER, _POWER_SMOOTHING = 0.1, 1e-3
_CONSTANT_DRIFTS_FASTER = 10.0
_TINY = 1e-9


@part
class Context(NamedTuple):
    vectors: Floats
    covariance: Floats  # [pairs, features, features], in units of the noise
    loadings: Floats  # [series, features]
    prior: tuple[float, ...]  # a tuple, so that the number of features is known when compiling
    period: int

    @staticmethod
    def new(n_pairs: int, n_series: int, period: int, tuning: Tuning) -> "Context":
        harmonic = np.repeat(np.arange(HARMONICS if period > 1 else 0) + 1.0, 2)
        waves = np.where(harmonic <= period // 2, tuning.season_prior / harmonic**2, 0.0)
        prior = (0.0, *[tuning.mood_prior] * _N_MOODS, *waves.tolist())
        size = len(prior)
        vectors = np.zeros((5, size))
        vectors[_FEATURES, 0] = vectors[_FEATURES, _FIRST_WAVE + 1 :: 2] = 1.0
        vectors[_MOOD_POWER] = _FIRST_POWER
        covariance, loadings = np.zeros((n_pairs, size, size)), np.zeros((n_series, size))
        return Context(vectors, covariance, loadings, prior, period)

    def predict(self, series: int) -> float:
        total = self.loadings[unsigned(series), 0]
        for index in range(1, len(self.prior)):
            total += self.loadings[unsigned(series), index] * self.vectors[_FEATURES, index]
        return total

    def variance(self, pair: int) -> float:
        features, covariance, total = self.vectors[_FEATURES], self.covariance[unsigned(pair)], 0.0
        for row in range(len(self.prior)):
            below = covariance[row, row] * features[row] / 2
            for column in range(row):
                below += covariance[row, column] * features[column]
            total += 2 * below * features[row]
        return max(0.0, total)

    def start_pair(self, pair: int) -> None:
        """The posterior after one observation, under a flat prior on the constant."""
        covariance, features = self.covariance[pair], self.vectors[_FEATURES]
        covariance[0, 0] = 1.0
        for index in range(1, len(self.prior)):
            prior = covariance[index, index] = self.prior[index]
            covariance[0, index] = covariance[index, 0] = -prior * features[index]
            covariance[0, 0] += prior * features[index] ** 2

    def weigh_observation(self, pair: int, drift: float) -> float:
        """Set the gain that `learn` applies to each of the pair's series, and return its size."""
        covariance, vectors, spread = self.covariance[unsigned(pair)], self.vectors, 1.0
        size = len(self.prior)
        for row in range(size):
            # Directions that no observation excites would otherwise grow without bound.
            if covariance[row, row] < 1:
                covariance[row, row] += min(1.0, drift * (1.0 if row else _CONSTANT_DRIFTS_FASTER))
            total = 0.0
            for column in range(size):
                total += covariance[row, column] * vectors[_FEATURES, column]
            vectors[_GAIN, row] = total
            spread += total * vectors[_FEATURES, row]
        precision = 1 / spread
        for row in range(size):
            for column in range(size):
                covariance[row, column] -= vectors[_GAIN, row] * vectors[_GAIN, column] * precision
        for row in range(size):
            vectors[_GAIN, row] *= precision
        return 1 - precision

    def learn(self, series: int, observed: float, precision: float, lead: float) -> float:
        """Correct one series, and return what had been predicted for it.

        `lead` standardises a reward's residual, and is 0 for a chance.
        """
        loadings, vectors = self.loadings[unsigned(series)], self.vectors
        usual, swing = loadings[0], 0.0
        for index in range(1, len(self.prior)):
            swing += loadings[index] * vectors[_FEATURES, index]
        # The daily swing stays in, so that a load needs one loading and not one for each harmonic.
        residual = observed - usual
        for mood in range(1, _FIRST_WAVE):
            projection = lead * _MOOD_LEADS[mood - 1] + precision * loadings[mood]
            vectors[_SIGNAL, mood] += residual * projection
        for index in range(len(self.prior)):
            loadings[index] += (residual - swing) * vectors[_GAIN, index]
        return usual + swing

    def settle_moods(self, observations: int) -> None:
        """Fold in the step's signals, and scale each mood to unit variance."""
        vectors, smoothing = self.vectors, max(_POWER_SMOOTHING, 1 / (observations + 5))
        for index in range(1, _FIRST_WAVE):
            signal = max(-_MOOD_CAP, min(_MOOD_CAP, vectors[_SIGNAL, index]))
            mood, power = vectors[_MOOD, index], vectors[_MOOD_POWER, index]
            mood += (signal + _TINY - mood) * (1 / _MOOD_STEPS[index - 1])
            power += smoothing * (mood * mood + _TINY - power)
            vectors[_SIGNAL, index], vectors[_MOOD, index] = 0.0, mood
            vectors[_MOOD_POWER, index] = power
            vectors[_FEATURES, index] = max(-_MOOD_CAP, min(_MOOD_CAP, mood / math.sqrt(power)))

    def fade_moods(self, steps: int) -> None:
        for index in range(1, _FIRST_WAVE):
            kept = math.exp(-steps / _MOOD_STEPS[index - 1])
            self.vectors[_MOOD, index] *= kept
            self.vectors[_FEATURES, index] *= kept

    def set_time(self, step: int) -> None:
        if len(self.prior) == _FIRST_WAVE:
            return
        features, angle = self.vectors[_FEATURES], 2 * math.pi * (step % self.period) / self.period
        turn, wave = complex(math.cos(angle), math.sin(angle)), 1 + 0j
        for index in range(_FIRST_WAVE, len(self.prior), 2):
            wave *= turn
            features[index], features[index + 1] = wave.imag, wave.real
