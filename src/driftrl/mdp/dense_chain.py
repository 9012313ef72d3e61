"""A small Markov chain, solved by removing states one at a time (Grassmann, Taksar and Heyman).

The chance of leaving a state is summed from its exits, so the elimination never subtracts and tiny
probabilities keep their relative accuracy. What cannot be removed is one root per recurrent class.
Removing the most easily left state first makes each root a much visited state.

`stop` is a rate per state at which the chain ends, beside its transitions: a discount, or a target.
"""

from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import compiled_apart, kernel
from driftrl.mdp.rows import Rows


class Factors(NamedTuple):
    """`matrix` has a last column for stopping. Roots are the states whose `leaving` is zero."""

    matrix: Floats
    leaving: Floats
    order: Ints
    time: Floats


def new_factors(n_states: int) -> Factors:
    return Factors(
        np.empty((n_states, n_states + 1)),
        np.empty(n_states),
        np.empty(n_states, np.int64),
        np.empty(n_states),
    )


@compiled_apart
def factorise(factors: Factors, rows: Rows, policy: Ints, stop: Floats) -> None:
    """A state whose action is negative is made absorbing."""
    matrix, leaving, order, _ = factors
    size = rows.n_states
    for state in range(size):
        for other in range(size):
            matrix[state, other] = 0.0
        order[state] = state
        matrix[state, size] = leaving[state] = stop[state]
        if policy[state] < 0:
            continue
        pair = state * rows.n_actions + policy[state]
        for entry in range(rows.starts[pair], rows.starts[pair + 1]):
            if rows.next_state[entry] != state:
                matrix[state, rows.next_state[entry]] += rows.probability[entry]
                leaving[state] += rows.probability[entry]
    for step in range(size):
        for later in range(step + 1, size):
            if leaving[order[later]] > leaving[order[step]]:
                order[step], order[later] = order[later], order[step]
        removed = order[step]
        if leaving[removed] == 0:
            return
        matrix[removed, size] /= leaving[removed]
        for later in range(step + 1, size):
            matrix[removed, order[later]] /= leaving[removed]
        for later in range(step + 1, size):
            # Unsigned indices spare Numba its test for negative ones.
            row = np.uint64(order[later])
            weight = matrix[row, removed]
            if weight > 0:
                matrix[row, size] += weight * matrix[removed, size]
                exits = matrix[row, size]
                for column in range(np.uint64(step + 1), np.uint64(size)):
                    end = np.uint64(order[column])
                    if end != row:
                        matrix[row, end] += weight * matrix[np.uint64(removed), end]
                        exits += matrix[row, end]
                leaving[row] = exits


@compiled_apart
def fill_average(factors: Factors, values: Floats) -> None:
    """Replace rewards by their long-run average from each state."""
    for state in range(len(values)):
        factors.time[state] = 1.0
    _gather(factors, values)
    _gather(factors, factors.time)
    for state in range(len(values)):
        is_root = factors.leaving[state] == 0
        values[state] = values[state] / factors.time[state] if is_root else 0.0
    _spread(factors, values)


@compiled_apart
def fill_total(factors: Factors, values: Floats) -> None:
    """Replace rewards by their expected sum until the chain stops or meets a root."""
    _gather(factors, values)
    for state in range(len(values)):
        if factors.leaving[state] == 0:
            values[state] = 0.0
    _spread(factors, values)


@compiled_apart
def _gather(factors: Factors, values: Floats) -> None:
    matrix, leaving, order, _ = factors
    for step in range(len(order)):
        removed = order[step]
        if leaving[removed] > 0:
            values[removed] /= leaving[removed]
            for later in range(step + 1, len(order)):
                values[order[later]] += matrix[order[later], removed] * values[removed]


@compiled_apart
def _spread(factors: Factors, values: Floats) -> None:
    matrix, leaving, order, _ = factors
    for step in range(len(order) - 1, -1, -1):
        removed = order[step]
        if leaving[removed] > 0:
            for later in range(step + 1, len(order)):
                values[removed] += matrix[removed, order[later]] * values[order[later]]


_factorise, _fill_average, _fill_total = kernel(factorise), kernel(fill_average), kernel(fill_total)


class DenseChain:
    def __init__(self, rows: Rows, policy: Ints, stop: Floats) -> None:
        self._factors = new_factors(rows.n_states)
        _factorise(self._factors, rows, policy, stop)

    def average(self, rewards: Floats) -> Floats:
        values = rewards.copy()
        _fill_average(self._factors, values)
        return values

    def total(self, rewards: Floats) -> Floats:
        values = rewards.copy()
        _fill_total(self._factors, values)
        return values
