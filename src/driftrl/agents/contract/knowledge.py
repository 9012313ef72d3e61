"""What a learner has learned, in terms that do not depend on how it learns.

Agent files hold this for ever, so a field may be added, with a default, but none may change its
meaning. Rewards are on the [0, 1] scale, which they may pass if no range was stated, and times are
steps on the learner's own clock.
"""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from driftrl.agents.contract.estimates import Estimates
from driftrl.agents.contract.invariants import require, within
from driftrl.core.arrays import Bools, Floats, Ints

_PER_PAIR = ("reward", "reward_error", "reward_samples", "transition_samples")
_WHOLE = ("pair", "outcome_pair", "next_state", "visits", "age", "policy", "changes")


@dataclass(frozen=True, eq=False)
class Knowledge:
    """Estimates are for the present step. None marks what the learner does not keep."""

    # For each pair seen, in rising order. Samples are effective ones, as in `Estimates`.
    pair: Ints
    reward: Floats
    reward_error: Floats
    reward_samples: Floats
    transition_samples: Floats
    # For each outcome seen, pair by pair.
    outcome_pair: Ints
    next_state: Ints
    probability: Floats

    clock: int | None = None
    visits: Ints | None = None  # per pair seen
    age: Ints | None = None  # per pair seen: the steps since its last visit
    rewards_seen: Floats | None = None  # the least and the greatest
    policy: Ints | None = None  # the starting policy
    trust: float = 0.0  # how much of the first trust in that policy is left, from 1 to 0
    changes: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    period: int = 0  # 0 for none
    # How each estimate swings over the period: its coefficients of sin θ, cos θ, sin 2θ, ...,
    # where θ = 2π·step/period. The estimates above include the present swing.
    reward_waves: Floats | None = None
    probability_waves: Floats | None = None
    # A row for rewards and one for transitions: the time constant of their drift, its variance in
    # units of one sample's, and 1 if the cycle or the other pairs explain it better than time does.
    pace: Floats | None = None

    @classmethod
    def of(cls, estimates: Estimates, **more: Any) -> Self:
        seen = np.unique(estimates.pair)
        per_pair = {name: getattr(estimates, name)[seen] for name in _PER_PAIR}
        return cls(
            pair=seen,
            outcome_pair=estimates.pair,
            next_state=estimates.next_state,
            probability=estimates.probability,
            **per_pair,
            **more,
        )

    def estimates(self, n_pairs: int) -> Estimates:
        tables = np.zeros((len(_PER_PAIR), n_pairs))
        tables[:, self.pair] = [getattr(self, name) for name in _PER_PAIR]
        return Estimates._make([*tables, self.outcome_pair, self.next_state, self.probability])

    def check(self, allowed: Bools) -> None:
        """Refuse what no learner could know of a task with these allowed actions."""
        n_states, n_actions = allowed.shape
        pairs, outcomes = (len(self.pair),), (len(self.outcome_pair),)
        waves = (0,) if self.reward_waves is None else self.reward_waves.shape[1:2]
        shapes: dict[str, tuple[int, ...]] = {
            **dict.fromkeys(("pair", *_PER_PAIR, "visits", "age"), pairs),
            **dict.fromkeys(("outcome_pair", "next_state", "probability"), outcomes),
            "rewards_seen": (2,),
            "policy": (n_states,),
            "changes": (len(self.changes),),
            "reward_waves": pairs + waves,
            "probability_waves": outcomes + waves,
            "pace": (2, 3),
        }
        for each in fields(self):
            value, name = getattr(self, each.name), each.name
            if name in shapes and not (value is None and each.default is None):
                dtype = np.int64 if name in _WHOLE else np.float64
                require((value.dtype, value.shape) == (dtype, shapes[name]), f"the form of {name}")
                is_signed = "waves" in name or name in ("reward", "rewards_seen")
                within(value, -np.finfo(float).max if is_signed else 0, np.inf, name)
        within(self.pair, 0, allowed.size, "a pair")
        require(allowed.ravel()[self.pair].all(), "a forbidden pair")
        is_ordered = (np.diff(self.outcome_pair) >= 0).all()
        require(is_ordered and np.array_equal(np.unique(self.outcome_pair), self.pair), "outcomes")
        within(self.next_state, 0, n_states, "a next state")
        totals = np.bincount(np.searchsorted(self.pair, self.outcome_pair), self.probability)
        require(np.allclose(totals, 1), "the sum of a pair's chances")
        require(self.reward_samples.all() and self.transition_samples.all(), "a weight")
        require(0 <= self.trust <= 1, "trust")
        for number in (self.period, self.clock or 0):
            require(type(number) is int and 0 <= number < 2**62, "the period or the clock")
        if self.visits is not None:
            within(self.visits, 1, 2**62, "a count of visits")
        if self.age is not None:
            within(self.age, 0, (self.clock or 0) + 1, "an age")
        if self.policy is not None:
            within(self.policy, 0, n_actions, "the starting policy")
