"""Relative value iteration: the quick way, for models that mix fast and have one gain.

For any v, the optimal gain of every state lies between the least and the greatest entry of Tv − v,
where T is the Bellman operator, and so does the gain of the greedy policy (Odoni's bounds).
Damping each step removes periodicity.
"""

from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Floats
from driftrl.jit.compile import kernel
from driftrl.mdp.rows import Rows

TOLERANCE = 1e-11
_DAMPING = 0.9
_MAX_SWEEPS = 600
_SWEEPS_PER_CHECK = 20
_ENTRIES_PER_CALL = 50_000_000


class Estimate(NamedTuple):
    gain: float
    error: float
    sweeps: int
    action_values: Floats


def iterate_values(rows: Rows, rewards: Floats, values: Floats) -> Estimate:
    """Improve `values` in place until the error is within TOLERANCE, or clearly will not be.

    `rewards` has one entry per pair, -inf where it is forbidden.
    """
    action_values, change = np.empty(len(rewards)), np.empty(rows.n_states)
    batch = max(1, min(_SWEEPS_PER_CHECK, _ENTRIES_PER_CALL // len(rows.probability)))
    sweeps, previous = 0, np.inf
    while True:
        low, high, done = _sweep(rows, rewards, values, action_values, change, batch)
        sweeps += done
        error = (high - low) / 2
        forecast = error * min(1.0, error / previous) ** ((_MAX_SWEEPS - sweeps) / batch)
        if error <= TOLERANCE or sweeps >= _MAX_SWEEPS or forecast > TOLERANCE:
            return Estimate((low + high) / 2, error, sweeps, action_values)
        previous = error


@kernel
def _sweep(
    rows: Rows, rewards: Floats, values: Floats, action_values: Floats, change: Floats, most: int
) -> tuple[float, float, int]:
    low, high = -np.inf, np.inf
    for sweep in range(most):
        low, high = np.inf, -np.inf
        for state in range(rows.n_states):
            best = -np.inf
            for pair in range(state * rows.n_actions, (state + 1) * rows.n_actions):
                value = rewards[pair]
                # Unsigned indices spare Numba its test for negative ones.
                for entry in range(np.uint64(rows.starts[pair]), np.uint64(rows.starts[pair + 1])):
                    value += rows.probability[entry] * values[np.uint64(rows.next_state[entry])]
                action_values[pair] = value
                best = max(best, value)
            change[state] = best - values[state]
            low, high = min(low, change[state]), max(high, change[state])
        if high - low <= 2 * TOLERANCE:
            return low, high, sweep + 1
        for state in range(rows.n_states):
            values[state] += _DAMPING * (change[state] - change[0])
    return low, high, most
