"""Transition rows in the form that the solvers' kernels take.

Every solver works with differences, Σ_j p(j)·(v(j) − v(s)), and never with 1 − p(s). A state that
is left with probability 1e-20 therefore keeps its meaning.
"""

from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import compiled


class Rows(NamedTuple):
    """Pair s·A + a has outcomes ``starts[pair]:starts[pair + 1]``; none if it is forbidden."""

    n_states: int
    n_actions: int
    starts: Ints
    next_state: Ints
    probability: Floats


def make_rows(n_actions: int, starts: Ints, next_state: Ints, probability: Floats) -> Rows:
    """Fresh copies, so that kernels meet one array type and compile once."""
    return Rows(
        (len(starts) - 1) // int(n_actions),
        int(n_actions),
        np.array(starts, np.int64),
        np.array(next_state[: starts[-1]], np.int64),
        np.array(probability[: starts[-1]], np.float64),
    )


def chosen_pairs(rows: Rows, policy: Ints) -> Ints:
    return np.arange(rows.n_states) * rows.n_actions + policy


def policy_rows(rows: Rows, policy: Ints) -> Rows:
    """The Markov chain that `policy` makes, as a model with one action."""
    pairs = chosen_pairs(rows, policy)
    lengths = rows.starts[pairs + 1] - rows.starts[pairs]
    starts = np.concatenate([[0], np.cumsum(lengths)])
    entries = np.repeat(rows.starts[pairs] - starts[:-1], lengths) + np.arange(starts[-1])
    return Rows(rows.n_states, 1, starts, rows.next_state[entries], rows.probability[entries])


def outcome_pairs(rows: Rows) -> Ints:
    return np.repeat(np.arange(len(rows.starts) - 1), np.diff(rows.starts))


def source_states(rows: Rows) -> Ints:
    """The state that each outcome leaves."""
    return np.repeat(np.arange(rows.n_states), np.diff(rows.starts[:: rows.n_actions]))


@compiled
def expected_change(rows: Rows, state: int, pair: int, values: Floats) -> tuple[float, float]:
    """The mean of v(next) − v(state), and of its size, which bounds the rounding error."""
    change = size = 0.0
    for entry in range(rows.starts[pair], rows.starts[pair + 1]):
        term = rows.probability[entry] * (values[rows.next_state[entry]] - values[state])
        change += term
        size += abs(term)
    return change, size


@compiled
def chance_of_leaving(rows: Rows, state: int, pair: int) -> float:
    chance = 0.0
    for entry in range(rows.starts[pair], rows.starts[pair + 1]):
        if rows.next_state[entry] != state:
            chance += rows.probability[entry]
    return chance
