"""What a live learner believes: its best guess and its gain, in the user's units.

Learners offer different things, so each answer comes from the best source that this one has.
"""

from functools import cached_property
from typing import Any

import numpy as np

from driftrl.agents.contract import kernels
from driftrl.agents.contract.estimates import solve_estimated
from driftrl.agents.contract.offers import (
    Detailed,
    Estimating,
    ExpectsGain,
    Guesses,
    Rates,
    Vouches,
)
from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.live.insight import in_user_units
from driftrl.live.outlook import Outlook, outlook_of
from driftrl.mdp.solver import Solution


class Readout:
    """It keeps what is slow to find. The caller holds the agent's lock."""

    def __init__(self, learner: Any, allowed: Bools, reward_range: tuple[float, float]) -> None:
        self._learner, self._allowed, self._reward_range = learner, allowed, reward_range
        self._steps = self._last_state = 0
        self._solved: Solution | None = None

    def at(self, learner: Any, steps: int, last_state: int) -> "Readout":
        """Catch up with the agent, whose learner is replaced whenever it grows."""
        if steps != self._steps:
            self._solved = None
        self._learner, self._steps, self._last_state = learner, steps, last_state
        return self

    def guess(self, state: int, mask: Bools) -> int:
        if Guesses in self._offers:
            return int(self._learner.act_greedily(state, mask))
        values: Floats = np.zeros(len(mask))
        if Rates in self._offers:
            self._rate(self._learner, state, values)
        else:
            values = self._solution().action_values[state]
        options = np.flatnonzero(mask)
        return int(options[values[options].argmax()])

    def policy(self) -> Ints:
        return np.array([self.guess(state, row) for state, row in enumerate(self._allowed)])

    def gain(self) -> float | None:
        learner, state = self._learner, self._last_state
        if isinstance(learner, Vouches):
            outlook = self.outlook(self.policy())
            return outlook and outlook.gain
        if isinstance(learner, ExpectsGain):
            return self._as_reward(float(learner.gain_from(state)))
        if not isinstance(learner, Estimating):
            return None
        known = np.unique(learner.estimates().pair // self._allowed.shape[1])
        if not len(known):
            return None
        gains = self._solution().gain
        return self._as_reward(float(gains[state] if state in known else gains[known].max()))

    def outlook(self, policy: Ints) -> Outlook | None:
        if not isinstance(self._learner, Vouches):
            return None
        estimates, record = self._learner.estimates(), self._learner.track_record()
        found = outlook_of(estimates, record, policy, self._last_state)
        return found and Outlook._make(map(self._as_reward, found))

    def details(self) -> dict[str, Any]:
        """The fields of an `Insight` that come from the learner."""
        learner = self._learner
        details: dict[str, Any] = {}
        if isinstance(learner, Estimating):
            details |= in_user_units(learner.estimates(), self._allowed.shape, self._reward_range)
        if isinstance(learner, Detailed):
            details |= learner.details(self._reward_range)
        outlook = self.outlook(policy := self.policy())
        return details | {
            "policy": policy,
            "gain": (outlook and outlook.gain) if isinstance(learner, Vouches) else self.gain(),
            "gain_interval": outlook and (outlook.low, outlook.high),
        }

    @cached_property
    def _rate(self) -> Any:
        return kernels.rate.bind(self._learner, 0, np.zeros(1))

    @cached_property
    def _offers(self) -> set[type]:
        """Kept, because a test against a protocol takes longer than a step."""
        return {each for each in (Guesses, Rates) if isinstance(self._learner, each)}

    def _solution(self) -> Solution:
        if self._solved is None:
            self._solved = solve_estimated(self._learner.estimates(), *self._allowed.shape)
        return self._solved

    def _as_reward(self, share: float) -> float:
        low, high = self._reward_range
        return low + (high - low) * share
