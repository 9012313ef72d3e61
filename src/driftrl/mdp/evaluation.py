"""The gain g and bias h of one policy, and the advantage of every action over it.

The advantage of (s, a) is r − g(s) + Σ_j p(j)·(h(j) − h(s)) − stop(s)·h(s). It is zero for the
policy's own actions, so what is left there is the error, and solving again for it refines g and h.
Each round adds to the advantages directly. They thus stay accurate where h itself is so large
that its neighbouring entries round to the same number.
"""

from typing import NamedTuple, Protocol

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import ConvergenceError
from driftrl.jit.compile import compiled_apart, kernel
from driftrl.mdp.dense_chain import DenseChain
from driftrl.mdp.rows import Rows, chosen_pairs, expected_change

MAX_DENSE_STATES = 300
ROUNDING = 2e-15
_ACCURACY = 1e-13
_MAX_REFINEMENTS = 12


class Chain(Protocol):
    def average(self, rewards: Floats) -> Floats:
        """The long-run average reward from each state."""

    def total(self, rewards: Floats) -> Floats:
        """The expected sum of rewards that average zero, up to a constant per recurrent class."""


class Evaluation(NamedTuple):
    """`noise` bounds the rounding error of each advantage."""

    gain: Floats
    bias: Floats
    advantage: Floats
    noise: Floats


def new_evaluation(n_states: int, rewards: Floats) -> Evaluation:
    return Evaluation(
        np.zeros(n_states), np.zeros(n_states), rewards.copy(), np.zeros(len(rewards))
    )


def make_chain(rows: Rows, policy: Ints, stop: Floats) -> Chain:
    if rows.n_states <= MAX_DENSE_STATES:
        return DenseChain(rows, policy, stop)
    from driftrl.mdp.sparse_chain import SparseChain

    return SparseChain(rows, policy, stop)


def evaluate(chain: Chain, rows: Rows, rewards: Floats, policy: Ints, stop: Floats) -> Evaluation:
    result = new_evaluation(rows.n_states, rewards)
    gain, bias, advantage, noise = result
    chosen = chosen_pairs(rows, policy)
    for _ in range(_MAX_REFINEMENTS):
        extra_gain = chain.average(advantage[chosen])
        extra_bias = chain.total(advantage[chosen] - extra_gain)
        if not np.isfinite(extra_bias).all():
            break
        gain += extra_gain
        bias += extra_bias
        _update_advantages(rows, extra_gain, extra_bias, stop, advantage, noise)
        if (np.abs(advantage[chosen]) <= _ACCURACY + noise[chosen]).all():
            return result
    raise ConvergenceError("a policy mixes too slowly to be evaluated in double precision")


@compiled_apart
def update_advantages(
    rows: Rows, gain: Floats, bias: Floats, stop: Floats, advantage: Floats, noise: Floats
) -> None:
    for state in range(rows.n_states):
        for pair in range(state * rows.n_actions, (state + 1) * rows.n_actions):
            change, size = expected_change(rows, state, pair, bias)
            advantage[pair] += change - gain[state] - stop[state] * bias[state]
            noise[pair] += ROUNDING * size


_update_advantages = kernel(update_advantages)
