"""What a learner believes about the world, in one form for all learners."""

from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.mdp.model import MDP
from driftrl.mdp.solver import Solution, solve


class Estimates(NamedTuple):
    """Rewards are on the [0, 1] scale. A pair that is not known has no samples and no outcomes."""

    # Per pair. Samples are effective ones: how many fresh observations the knowledge is worth.
    reward: Floats
    reward_error: Floats
    reward_samples: Floats
    transition_samples: Floats
    # Per outcome.
    pair: Ints
    next_state: Ints
    probability: Floats


class TrackRecord(NamedTuple):
    """The evidence, beyond its estimates, for what a learner's policy earns."""

    is_steady: bool  # nothing yet refutes one fixed model of these states
    # For each of its latest batches of steps: the mean reward, and the share that its plan chose.
    earned: Floats
    followed: Floats


def solve_estimated(estimates: Estimates, n_states: int, n_actions: int) -> Solution:
    """The best policy among the known pairs.

    A move to a state with no known pair counts as staying put, so that one rare step into the
    unknown does not decide the gain.
    """
    state = estimates.pair // n_actions
    is_known = np.bincount(state, minlength=n_states) > 0
    unknown = np.flatnonzero(~is_known)
    next_state = np.where(is_known[estimates.next_state], estimates.next_state, state)
    return solve(
        MDP.from_outcomes(
            np.append(state, unknown),
            np.append(estimates.pair % n_actions, np.zeros_like(unknown)),
            np.append(next_state, unknown),
            np.append(estimates.probability, np.ones(len(unknown))),
            np.append(estimates.reward[estimates.pair], np.zeros(len(unknown))),
            n_states=n_states,
            n_actions=n_actions,
        )
    )
