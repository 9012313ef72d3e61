"""IMED-RL against dense arithmetic, a general optimiser and the Bernoulli closed form."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import rel_entr
from support.learners import build, random_model

import driftrl
from driftrl.agents.contract import kernels
from driftrl.agents.imed.laws import MOST_REWARDS, Laws, Target

S, A = 4, 3


def dense_indices(state, moves, rewards, package):
    """`moves` counts [S, A, S], and `rewards` counts [S, A, 3] of 0, 1/2 and 1."""
    visits, paid = moves.sum(axis=2), np.array([0, 0.5, 1])
    rows = (moves + 1 / S) / (visits + 1)[..., None]
    laws = (rewards + np.array([0, 1, 0])) / (visits + 1)[..., None]
    skeleton = visits >= np.log(np.maximum(1, visits.max(axis=1, keepdims=True))) ** 2
    bias = np.zeros(S)
    for _ in range(300):
        bias = np.where(skeleton, laws @ paid + rows @ bias, -np.inf).max(axis=1)
        bias -= bias.min()
    best, ceiling = (laws @ paid + rows @ bias)[state].max(), 1 + bias.max()
    gaps, indices = paid[:, None] + bias - best, np.log(visits[state])
    for action in np.flatnonzero((laws @ paid + rows @ bias)[state] < best):
        weights = np.outer(laws[state, action], rows[state, action])
        scale, margin = (ceiling, 0.01) if package else (1, 1e-9)
        found = minimize_scalar(
            lambda x, weights=weights, scale=scale: -(weights * np.log(scale - gaps * x)).sum(),
            bounds=(0, scale / (ceiling - best) - margin),
            options={"xatol": 1e-9},
        )
        indices[action] -= visits[state, action] * found.fun
    return indices


@pytest.mark.parametrize("index", ["paper", "statisticalrl"])
def test_it_tries_each_action_and_then_plays_the_least_index(index):
    rng, state, played = np.random.default_rng(1), 0, set()
    rows, means = random_model(rng, S, A)
    learner = build(f"imed-rl:index={index},accuracy=1e-9", S, A)
    moves, rewards = np.zeros((S, A, S)), np.zeros((S, A, 3))
    for _ in range(250):
        action = kernels.act(learner, state, np.ones(A, bool))
        if moves[state].sum(axis=1).all():
            indices = dense_indices(state, moves, rewards, index == "statisticalrl")
            assert indices[action] == pytest.approx(indices.min(), abs=1e-4)
            assert -learner.preferences[action] == pytest.approx(indices[action], abs=1e-4)
            played.add((state, action))
        else:
            assert not moves[state, action].any()
        reward = float(rng.random() < means[state * A + action])
        next_state = int(rng.choice(S, p=rows[state * A + action]))
        assert kernels.observe(learner, state, action, reward, next_state)
        moves[state, action, next_state] += 1
        rewards[state, action, int(2 * reward)] += 1
        state = next_state
    assert len(played) > S


@pytest.mark.parametrize("start", [0, 0.5, 1 - 1e-9])
@pytest.mark.parametrize(("mean", "target"), [(0.3, 0.8), (0.5, 0.51), (0.001, 0.9), (0, 0.4)])
def test_with_one_state_the_divergence_is_bernoullis(mean, target, start):
    laws, visits = Laws.new(1, 1), 1e12  # so many that the made-up one counts for nothing
    for reward, share in ((0.0, 1 - mean), (1.0, mean)):
        laws.add(0, reward, 0)
        laws.rewards[0, laws.n_rewards[0] - 1]["weight"] = share * visits
    laws.counts.pairs["visits"] = laws.counts.entries["weight"][0] = visits
    aim = Target(np.zeros(1), target, 1 - target)
    found = laws.dual(0, aim, laws.best_tilt(0, aim, start, 1 - 1e-9, 1e-10))
    assert found == pytest.approx(rel_entr(mean, target) + rel_entr(1 - mean, 1 - target), abs=1e-8)


def test_many_distinct_rewards_keep_their_mean_and_nearly_their_spread():
    laws, rewards = Laws.new(1, 1), np.random.default_rng(0).random(2000)
    for reward in rewards:
        laws.add(0, reward, 0)
    values, weights = laws.rewards[0]["value"], laws.rewards[0]["weight"]
    assert laws.n_rewards[0] == MOST_REWARDS
    assert values @ weights == pytest.approx(rewards.sum() + 0.5)
    assert np.cov(values, aweights=weights, ddof=0) == pytest.approx(1 / 12, rel=0.05)


def test_it_crosses_the_river_at_once():
    results = driftrl.compare("riverswim", ["imed-rl"], horizon=20_000, seeds=3)
    assert results["imed-rl"].score > 0.95
