import numpy as np
import pytest
from support.learners import (
    build,
    dense_box,
    dense_weights,
    random_model,
    random_steps,
    remember,
    replan,
)

import driftrl


def best_row_in_ball(shares, radius, values):
    """Figure 2 of Jaksch, Ortner and Auer."""
    order, row = np.argsort(values), shares.copy()
    row[order[-1]] = min(1, row[order[-1]] + radius / 2)
    for state in order[:-1]:
        row[state] = max(0, 1 - (row.sum() - row[state]))
        if row[state] > 0:
            break
    return row


def best_row_in_box(low, high, values):
    row = low.copy()
    for state in np.argsort(-values):
        row[state] += min(high[state] - low[state], 1 - row.sum())
    return row


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(("name", "alpha", "power"), [("ucrl2", 1, 0.5), ("ucrl2b", 0.9, 1)])
def test_extended_value_iteration_agrees_with_a_dense_one(name, alpha, power, seed):
    rng, n_states, n_actions = np.random.default_rng(seed), 6, 3
    allowed = rng.random((n_states, n_actions)) < 0.7
    allowed[:, 1] = True
    steps = random_steps(rng, *random_model(rng, n_states, n_actions), 500)
    learner = remember(build(name, allowed=allowed, confidence_scale=0.002), steps)
    gain, counts = replan(learner), learner.memory.counts
    weights, values = dense_weights(counts), np.zeros(n_states)

    def best_row(pair):
        if name == "ucrl2b":
            return best_row_in_box(*dense_box(counts, pair), values)
        shares = weights[pair] / weights[pair].sum()
        return best_row_in_ball(shares, counts.pairs[pair]["radius"], values)

    while True:
        ahead = np.array([best_row(pair) @ values for pair in range(allowed.size)])
        worth = learner.planner.rewards + alpha * ahead.reshape(allowed.shape)
        rise = worth.max(axis=1) - alpha * values
        if np.ptp(rise) <= 501.0**-power:
            break
        values = values + rise - rise[0]
    assert learner.planner.outcome[0]["sweeps"] > 1
    assert gain == pytest.approx((rise.max() + rise.min()) / 2, abs=1e-10)
    assert learner.planner.action_values == pytest.approx(worth, abs=1e-10)
    assert np.array_equal(np.isfinite(learner.planner.action_values), allowed)


@pytest.mark.parametrize(
    "spec",
    [
        "ucrl2",
        "sw-ucrl:window=3000",
        "ucrl2b",
        "vb-ucrl:restarts=false,variation_r=0.01,variation_p=0.01",
        "var-ucrl:restarts=false,widening=zero",
    ],
)
def test_the_true_model_is_plausible_and_the_gain_optimistic(spec):
    """The sets are conservative enough that none of these seeds is among the δ that may fail."""
    gains = []
    for seed in range(25):
        rng, length = np.random.default_rng(seed), 4000 if seed % 5 == 0 else 40 * seed
        rows, means = random_model(rng, 2, 2)
        learner = remember(build(spec, 2, 2), random_steps(rng, rows, means, length))
        gains.append(replan(learner))
        counts = learner.memory.counts
        assert (learner.planner.rewards.ravel() >= means).all()
        for pair, weights in enumerate(dense_weights(counts)):
            if spec.startswith(("ucrl2b", "vb-ucrl")):
                low, high = dense_box(counts, pair)
                assert ((low <= rows[pair]) & (rows[pair] <= high)).all()
            else:
                distance = np.abs(weights / weights.sum() - rows[pair]).sum()
                assert distance <= counts.pairs[pair]["radius"]
        truth = driftrl.solve(driftrl.MDP(rows.reshape(2, 2, 2), means.reshape(2, 2))).gain.max()
        assert gains[-1] >= truth
    # Sets that hold every model would pass the checks above.
    assert min(gains) < 1
