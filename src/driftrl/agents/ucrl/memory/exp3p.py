"""EXP3.P (Auer et al. 2002), for K arms with payoffs in [0, 1].

Arm x is drawn with chance u_x = (1 − γ)·exp(α·q_x)/Σ exp(α·q) + γ/K. Then every q_x, from 0, grows
by (β + the payoff if x was drawn)/u_x.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Floats
from driftrl.jit.compile import part
from driftrl.jit.random import Random, uniform


@part
class Exp3P(NamedTuple):
    scores: Floats
    chances: Floats
    alpha: float
    beta: float
    gamma: float

    @staticmethod
    def new(n_arms: int, alpha: float, beta: float, gamma: float) -> "Exp3P":
        return Exp3P(np.zeros(n_arms), np.full(n_arms, 1 / n_arms), alpha, beta, min(1.0, gamma))

    def draw(self, random: Random) -> int:
        left = uniform(random)
        for arm in range(len(self.chances) - 1):
            left -= self.chances[arm]
            if left < 0:
                return arm
        return len(self.chances) - 1

    def learn(self, drawn: int, payoff: float) -> None:
        n_arms, top, total = len(self.scores), -math.inf, 0.0
        for arm in range(n_arms):
            self.scores[arm] += (self.beta + payoff * (arm == drawn)) / self.chances[arm]
            top = max(top, self.scores[arm])
        for arm in range(n_arms):
            self.chances[arm] = math.exp(self.alpha * (self.scores[arm] - top))
            total += self.chances[arm]
        for arm in range(n_arms):
            self.chances[arm] = (1 - self.gamma) * self.chances[arm] / total + self.gamma / n_arms
