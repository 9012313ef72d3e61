"""The optimal gains of many similar models, as gain regret under drift needs them.

Small models go through one compiled policy iteration. It starts from the policy of the model
before, which is usually still optimal, so a model costs one elimination. Any model that this
cannot settle, and every large one, goes to the general solver.
"""

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import compiled_apart, kernel
from driftrl.mdp.dense_chain import Factors, factorise, fill_average, fill_total, new_factors
from driftrl.mdp.evaluation import Evaluation, new_evaluation, update_advantages
from driftrl.mdp.improvement import better_by_bias, better_by_gain
from driftrl.mdp.retries import may_hide_gain
from driftrl.mdp.rows import Rows, make_rows
from driftrl.mdp.solver import solve_rows

_MAX_DENSE_STATES = 150
_MAX_ITERATIONS = 50
_MAX_ERROR = 1e-10
_OPERATIONS_PER_CALL = 30_000_000


def table_gains(
    starts: Ints, next_state: Ints, probability: Floats, rewards: Floats, n_actions: int, state: int
) -> Floats:
    """The optimal gain at `state` of each of K unvalidated models.

    `probability` is [K, N] and `rewards` is [K, S·A]. `starts` is [U, S·A + 1] and `next_state`
    is [U, N], where U is K, or 1 if the models share a layout.
    """
    count, n_pairs = rewards.shape
    size = n_pairs // n_actions
    gains = np.full(count, np.nan)
    if size <= _MAX_DENSE_STATES:
        policy, zeros = np.zeros(size, np.int64), np.zeros(size)
        work = new_factors(size), new_evaluation(size, np.zeros(n_pairs)), policy, zeros
        batch = max(1, _OPERATIONS_PER_CALL // int(size**3 + probability.shape[1]))
        for first in range(0, count, batch):
            models = slice(first, first + batch)
            layouts = models if len(starts) > 1 else slice(1)
            _fill_gains(
                np.array(starts[layouts], np.int64, order="C"),
                np.array(next_state[layouts], np.int64, order="C"),
                np.array(probability[models], np.float64, order="C"),
                np.array(rewards[models], np.float64, order="C"),
                *work,
                int(state),
                gains[models],
            )
    values = np.zeros(size)
    for model in np.flatnonzero(np.isnan(gains)):
        layout = model if len(starts) > 1 else 0
        rows = make_rows(n_actions, starts[layout], next_state[layout], probability[model])
        gains[model] = solve_rows(rows, rewards[model], values).gain[state]
    return gains


@kernel
def _fill_gains(
    starts: Ints,
    next_state: Ints,
    probability: Floats,
    rewards: Floats,
    factors: Factors,
    evaluation: Evaluation,
    policy: Ints,
    zeros: Floats,
    state: int,
    gains: Floats,
) -> None:
    size = len(policy)
    n_actions = rewards.shape[1] // size
    for model in range(len(gains)):
        layout = model if len(starts) > 1 else 0
        rows = Rows(size, n_actions, starts[layout], next_state[layout], probability[model])
        reward = rewards[model]
        low, high = np.inf, -np.inf
        for pair in range(len(reward)):
            if rows.starts[pair] < rows.starts[pair + 1]:
                low, high = min(low, reward[pair]), max(high, reward[pair])
        span = high - low if high > low else 1.0
        for pair in range(len(reward)):
            is_allowed = rows.starts[pair] < rows.starts[pair + 1]
            reward[pair] = (reward[pair] - low) / span if is_allowed else -np.inf
        if _optimise(rows, reward, factors, evaluation, policy, zeros):
            gains[model] = low + span * evaluation.gain[state]


@compiled_apart
def _optimise(
    rows: Rows,
    rewards: Floats,
    factors: Factors,
    evaluation: Evaluation,
    policy: Ints,
    zeros: Floats,
) -> bool:
    gain, bias, advantage, noise = evaluation
    size, n_actions = rows.n_states, rows.n_actions
    for state in range(size):
        for action in range(n_actions):
            if rewards[state * n_actions + policy[state]] == -np.inf:
                policy[state] = action
    for _ in range(_MAX_ITERATIONS):
        factorise(factors, rows, policy, zeros)
        for state in range(size):
            gain[state] = rewards[state * n_actions + policy[state]]
        fill_average(factors, gain)
        for state in range(size):
            bias[state] = rewards[state * n_actions + policy[state]] - gain[state]
        fill_total(factors, bias)
        for pair in range(len(rewards)):
            advantage[pair], noise[pair] = rewards[pair], 0.0
        update_advantages(rows, gain, bias, zeros, advantage, noise)
        has_changed, is_accurate = False, True
        for state in range(size):
            is_accurate &= abs(advantage[state * n_actions + policy[state]]) <= _MAX_ERROR
            action = better_by_gain(rows, state, policy[state], gain)[0]
            has_changed |= action != policy[state]
            policy[state] = action
        if not has_changed:
            for state in range(size):
                action = better_by_bias(rows, state, policy[state], evaluation, zeros, 0.0)[0]
                has_changed |= action != policy[state]
                policy[state] = action
        if not has_changed:
            return is_accurate and not may_hide_gain(rows, gain)
    return False
