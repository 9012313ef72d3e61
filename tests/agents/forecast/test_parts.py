"""The forecaster's and the planner's parts, against independent answers."""

import numpy as np
import pytest

from driftrl.agents.forecast.mechanics.rescaling import best_factors, unexplained
from driftrl.agents.forecast.outside.period import likely_period
from driftrl.agents.forecast.outside.regression import Regression
from driftrl.agents.forecast.planning.nodes import place_nodes


def taught(features, targets):
    fit = Regression.new(1, np.zeros(3), np.full(3, 10.0))
    for row, target in zip(features, targets, strict=True):
        fit.learn(0, row, target, 1.0)
    return np.array([fit.predict(0, unit) for unit in np.eye(3)])


def test_regression_matches_the_closed_form_and_follows_a_change():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(1500, 3)) @ rng.normal(size=(3, 3)), np.array([1, -2, 0.5])
    targets = features @ weights + rng.normal(size=1500)
    early = features[:400]
    ridge = np.linalg.solve(early.T @ early + 10 * np.eye(3), early.T @ targets[:400])
    assert early @ taught(early, targets[:400]) == pytest.approx(early @ ridge, abs=0.3)
    targets[700:] *= -1
    misses = features @ (taught(features, targets) + weights)
    assert misses.std() < 0.25 * (features @ weights).std()


@pytest.mark.parametrize("period", [7, 24, 288, 12.42])
def test_a_cycle_is_found_beside_a_trend_and_noise(period):
    turns = 2 * np.pi * np.arange(int(12 * period)) / period
    noise = np.random.default_rng(0).normal(0, 0.4, len(turns))
    found, _ = likely_period([np.sin(turns) + 1.5 * np.sin(2 * turns) + turns / 50 + noise])
    assert found == pytest.approx(period, abs=0.1)


def test_noise_and_random_walks_have_no_cycle():
    noises = np.random.default_rng(0).normal(size=(100, 500))
    found = [likely_period([each]) for each in (*noises, *noises.cumsum(axis=1))]
    assert sum(each is not None for each in found) <= 10
    assert not any(each and each[1] for each in found)


@pytest.mark.parametrize("seed", range(20))
def test_nodes_cover_what_was_seen_and_keep_its_sign(seed):
    rng, nodes, is_whole = np.random.default_rng(seed), np.empty(0), seed % 2 == 0
    seen = np.exp(rng.normal(3, rng.uniform(0.1, 3), 500))
    seen = np.rint(seen) if is_whole else seen
    for count in (1, 2, 10, 500):
        nodes, low, high = place_nodes(nodes, seen[:count], 16, is_whole)
        assert 0 <= nodes[0] <= low <= seen[:count].min() <= seen[:count].max() <= high <= nodes[-1]
        assert len(nodes) <= 16
        assert (np.diff(nodes) > 0).all()
        assert (nodes == np.rint(nodes)).all() if is_whole else nodes[0] > 0


@pytest.mark.parametrize("truth", [1, 0.5, 1.5])
def test_a_misplaced_jump_is_put_back(truth):
    load = np.random.default_rng(0).uniform(0, 10, 400)
    seen = -20.0 * (truth * load > 4)
    found = best_factors(
        lambda by: np.array([unexplained(-10.0 * (by * load > 4), seen)]), np.ones(1)
    )
    assert found[0] == pytest.approx(truth, rel=0.01)


def test_a_jump_that_the_plan_now_avoids_is_not_lost():
    load = np.append(np.random.default_rng(0).uniform(2.55, 2.66, 400), [2.67, 2.68])

    def misfits(by):
        return np.array([unexplained(-10.0 * (by * load > 4), -20.0 * (1.5 * load > 4))])

    assert best_factors(misfits, np.ones(1))[0] == 1
    assert best_factors(misfits, np.array([1.5]))[0] == pytest.approx(1.5, rel=0.003)
