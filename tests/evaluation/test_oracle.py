from itertools import product

import numpy as np
import pytest
from support.models import brute_force_gain
from support.paths import SMALL_FAMILIES, dense_path, use_blocks_of

from driftrl import MDP, Environment, compare, make_env
from driftrl.envs.registry import FAMILIES

# The default long haul is too large to hold densely.
EVERY_FAMILY = [*SMALL_FAMILIES, "long-haul:n_states=12", *sorted(FAMILIES.keys() - {"long-haul"})]


def random_environment(seed, n_states, horizon):
    """Sparse, often multichain models, with rewards of either sign and a forbidden action."""
    random = np.random.default_rng(seed)
    allowed = np.ones((n_states, 2), bool)
    allowed[random.integers(n_states), random.integers(2)] = False
    models = []
    for _ in range(3):
        weights = random.random((n_states, 2, n_states))
        weights[weights < 0.7 * weights.max(axis=2, keepdims=True)] = 0
        rows = weights / weights.sum(axis=2, keepdims=True)
        models.append(MDP(rows, random.normal(size=rows.shape), allowed))
    return Environment(models, random.integers(3, size=horizon), start_state=seed % n_states)


def running_total(transitions, rewards, policies, start):
    states = np.arange(rewards.shape[1])
    chances, earned = (states == start).astype(float), []
    for rows, pay, policy in zip(transitions, rewards, policies, strict=True):
        earned.append(chances @ pay[states, policy])
        chances = chances @ rows[states, policy]
    return np.cumsum(earned)


@pytest.mark.parametrize("seed", range(8))
def test_yardsticks_are_the_best_and_the_mean_of_all_policies(seed):
    env = random_environment(seed, n_states=3, horizon=4)
    transitions, rewards = dense_path(env.path())
    rules = list(product(*map(np.flatnonzero, env.allowed)))
    curves = np.array(
        [
            running_total(transitions, rewards, policies, env.start_state)
            for policies in product(rules, repeat=4)
        ]
    )
    found = compare(env, "uniform", seeds=1).yardsticks[0]
    assert found.optimal == pytest.approx(curves[:, -1].max())
    assert found.uniform == pytest.approx(curves[:, -1].mean())
    assert found.optimal_curve == pytest.approx(curves[curves[:, -1].argmax()])


@pytest.mark.parametrize("decisions_kept", [0, 10**6])
@pytest.mark.parametrize("spec", EVERY_FAMILY)
def test_oracle_matches_dense_induction(spec, decisions_kept, monkeypatch):
    use_blocks_of(monkeypatch, 13)
    monkeypatch.setattr("driftrl.evaluation.oracle._MOST_DECISIONS_KEPT", decisions_kept)
    start = min(1, make_env(spec).n_states - 1)
    env, horizon = make_env(spec, start_state=start), 230
    transitions, rewards = dense_path(env.path(horizon, 3))
    best = chance = np.zeros(env.n_states)
    policies = []
    for rows, pay in zip(transitions[::-1], rewards[::-1], strict=True):
        values = np.where(env.allowed, pay + rows @ best, -np.inf)
        policies.insert(0, values.argmax(axis=1))
        best, chance = values.max(axis=1), (pay + rows @ chance).mean(axis=1, where=env.allowed)
    found = compare(env, "uniform", horizon=horizon, seeds=[3]).yardsticks[3]
    assert (found.optimal, found.uniform) == pytest.approx((best[start], chance[start]), rel=1e-10)
    curve = running_total(transitions, rewards, policies, start)
    assert found.optimal_curve == pytest.approx(curve[found.marks - 1])


@pytest.mark.parametrize("source", [0, 1, 2, 3, "drift:n_states=3,n_actions=2,step=0.3"])
def test_gain_regret_sums_the_gain_of_each_step(source, monkeypatch):
    use_blocks_of(monkeypatch, 4)
    env = make_env(source) if isinstance(source, str) else random_environment(source, 3, 9)
    path = env.path(9)
    total = sum(brute_force_gain(path.model(step))[env.start_state] for step in range(9))
    (run,) = compare(env, "uniform", horizon=9, seeds=1, gain_regret=True).runs
    assert run.gain_regret == pytest.approx(total - run.reward, abs=1e-6)


@pytest.mark.parametrize("spec", ["riverswim:changes=2", "drift", "cell-sleep"])
def test_a_random_agent_earns_the_uniform_total_on_average(spec):
    runs = compare(spec, "uniform", horizon=500, seeds=100, workers=1).runs
    for metric in ("reward", "realised_reward"):
        excess = np.array([getattr(run, metric) - run.uniform for run in runs])
        assert abs(excess.mean()) < 4 * excess.std(ddof=1) / np.sqrt(len(runs))
