"""The forecaster's and the planner's parts, against independent answers."""

import numpy as np
import pytest
from scipy.stats import logistic

import driftrl
from driftrl.control.dynamics.calibration import NONE, Calibrated, calibrate
from driftrl.control.dynamics.told import ToldDynamics, split_calls
from driftrl.control.forecasting.censoring import drawn_between
from driftrl.control.forecasting.form import scales_for, to_model
from driftrl.control.forecasting.period import likely_period
from driftrl.control.forecasting.regression import RIDGE, Regression
from driftrl.control.planning.grid.nodes import Nodes, place_nodes


def test_a_regression_matches_the_closed_form_and_forgets():
    rng = np.random.default_rng(0)
    features, weights = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 3)), rng.uniform(1, 2, 60)
    targets, prior = features @ [1, -2, 0.5] + rng.normal(size=(2, 60)), np.array([0.5, 0.5, 0])
    fit, precision, pull = Regression.new(1, 1, 3), 0, 0
    for batch in targets:
        for row, target, weight in zip(features, batch, weights, strict=True):
            fit.add(0, 0, row, target, weight)
        fit.weights[0, 0] = prior
        fit.refit(0, 0, 0.25)
        precision = precision / 4 + features.T * weights @ features
        pull = pull / 4 + features.T * weights @ batch
        exact = np.linalg.solve(precision + RIDGE * np.eye(3), pull + RIDGE * prior)
        assert fit.fitted[0, 0] == pytest.approx(exact)


def test_a_regression_on_noise_foresees_next_to_nothing():
    rng, fit = np.random.default_rng(0), Regression.new(1, 1, 20)
    for features, target in zip(rng.normal(size=(1000, 20)), rng.normal(size=1000), strict=True):
        fit.add(0, 0, features, target, 1.0)
        fit.weights[:] = 0.0
        fit.refit(0, 0, 1.0)
    assert np.linalg.norm(fit.weights) < np.linalg.norm(fit.fitted) / 3


@pytest.mark.parametrize("period", [7, 24, 288, 12.42])
def test_a_cycle_is_found_beside_a_trend_and_noise(period):
    turns = 2 * np.pi * np.arange(int(12 * period)) / period
    noise = np.random.default_rng(0).normal(0, 0.4, len(turns))
    found = likely_period([np.sin(turns) + 1.5 * np.sin(2 * turns) + turns / 50 + noise])
    assert found == pytest.approx(period, abs=0.1)


def test_noise_and_random_walks_have_no_cycle():
    noises = np.random.default_rng(0).normal(size=(100, 500))
    found = [likely_period([each]) for each in (*noises, *noises.cumsum(axis=1))]
    assert sum(each is not None for each in found) <= 10


@pytest.mark.parametrize("seed", range(20))
def test_nodes_cover_what_was_seen_and_keep_its_sign(seed):
    rng, placed, is_whole = (
        np.random.default_rng(seed),
        Nodes(np.empty(0), np.inf, -np.inf, True),
        seed % 2 == 0,
    )
    seen = np.exp(rng.normal(3, rng.uniform(0.1, 3), 500))
    seen = np.rint(seen) if is_whole else seen
    for count in (1, 2, 10, 500):
        nodes, low, high, _ = placed = place_nodes(placed, seen[:count], 16)
        assert 0 <= nodes[0] <= low <= seen[:count].min() <= seen[:count].max() <= high <= nodes[-1]
        assert len(nodes) <= 16
        assert (np.diff(nodes) > 0).all()
        assert (nodes == np.rint(nodes)).all() if is_whole else nodes[0] > 0


def calibrated(load, truth, earlier=NONE):
    """The calibration of a fine whose size and threshold are wrong, and the fines that it gives."""
    system = driftrl.System({}, [0], ["load"], step=lambda load: (-10.0 if load > 4 else 0.0, {}))
    told = ToldDynamics(system)
    found = calibrate(
        told, np.array([0 * load, load]), -20.0 * (truth * load > 4)[None], earlier, False
    )
    return found, lambda x: Calibrated(told, found)(
        *split_calls(system, np.array([0 * x, x]))
    ).reward[0]


@pytest.mark.parametrize("truth", [1, 0.5, 1.5])
def test_a_misplaced_jump_is_put_back(truth):
    _, fines = calibrated(np.random.default_rng(0).uniform(0, 10, 400), truth)
    assert fines(4 / truth * np.array([0.98, 1.02])) == pytest.approx([0, -20], abs=0.1)


def test_a_jump_that_the_plan_now_avoids_is_not_lost():
    earlier, _ = calibrated(np.random.default_rng(0).uniform(0, 10, 400), 1.5)
    _, fines = calibrated(
        np.append(np.random.default_rng(0).uniform(2.55, 2.66, 400), [2.69, 2.7]), 1.5, earlier
    )
    assert fines(np.array([2.6, 2.8])) == pytest.approx([0, -20], abs=0.1)


def test_a_calibration_outlasts_rows_that_say_nothing_of_it():
    earlier, _ = calibrated(np.random.default_rng(0).uniform(0, 10, 400), 1.5)
    _, fines = calibrated(np.random.default_rng(0).uniform(0, 2, 400), 1.5, earlier)
    assert fines(np.array([2.6, 2.8])) == pytest.approx([0, -20], abs=0.1)


@pytest.mark.parametrize(("low", "high"), [(9.0, np.inf), (2.0, 6.0), (80.0, np.inf)])
def test_a_bounded_value_is_drawn_from_the_truncated_law(low, high):
    (scale,) = scales_for(values := np.linspace(0.5, 9.5, 50)[:, None], values, [(0, 0)])
    law, lucks = logistic(5, 2), np.array([0.1, 0.5, 0.9])
    entry = {"forecast": to_model(scale, 5), "size": 4 * np.log(2) / scale["spread"]}
    drawn = [drawn_between(scale, entry, low, high, 1, each) for each in lucks]
    assert drawn == pytest.approx(law.isf(law.sf(low) - lucks * (law.sf(low) - law.sf(high))))
