"""The default agent's parts, each against an answer found another way."""

import numpy as np
import pytest

from driftrl.agents.adaptive import context, cycles, filters, race, scale
from driftrl.agents.adaptive.explorer import Explorer
from driftrl.agents.adaptive.planner import OnlinePlanner
from driftrl.agents.adaptive.tuning import N_FILTERS, Tuning

TUNING = Tuning()


def test_there_are_at_most_35_constants():
    assert len(TUNING) <= 35


def test_each_filter_is_the_kalman_filter_of_its_process():
    random, bank = np.random.default_rng(0), filters.new_bank(TUNING)[0]
    covariance = np.zeros((3, N_FILTERS), np.float32)
    filters.start_covariance(covariance, bank)
    series = {"level": 0.3 * bank["plain"], "anchor": 0.3 * bank["plain"]}
    means = np.stack(list(series.values()), axis=1, dtype=float)
    full = covariance[[0, 1, 1, 2]].T.reshape(N_FILTERS, 2, 2).astype(float)
    for elapsed, observed in zip(random.integers(1, 6, 40), random.random(40), strict=True):
        step = filters.advance_covariance(covariance, bank, float(elapsed))
        filters.advance_means(series, step, observed, 0.0, (0.0, 1.0))
        for index, kept in enumerate(np.exp(-elapsed * bank["rate"].astype(float))):
            move = np.array([[kept, 1 - kept], [0, 1]])
            prior = move @ full[index] @ move.T
            prior[0, 0] += bank["variance"][index] * (1 - kept**2)
            gain, predicted = prior[:, 0] / (prior[0, 0] + 1), move @ means[index]
            means[index] = predicted + gain * (observed - predicted[0])
            full[index] = prior - np.outer(gain, prior[0])
    assert np.stack(list(series.values()), axis=1) == pytest.approx(means, abs=1e-3)
    assert covariance[filters.LEVEL] == pytest.approx(full[:, 0, 0], rel=1e-2)


def test_the_context_regression_is_ridge_regression():
    shared, observed = context.new_context(6, 24, TUNING)[0], np.random.default_rng(1).random(200)
    size, rows = len(shared["prior"]), []
    covariance, loadings = np.zeros((size, size)), np.zeros(size)
    for step, value in enumerate(observed):
        context.set_time(shared, step)
        rows.append(shared["features"].copy())
        if step:
            context.weigh_observation(shared, covariance, 0.0)
            context.learn(shared, loadings, value, 0.0, 0.0)
        else:
            context.start_regression(shared, covariance)
            loadings[0] = value
    design, penalty = np.array(rows), np.diag([0, *(1 / shared["prior"][1:])])
    expected = np.linalg.solve(design.T @ design + penalty, design.T @ observed)
    assert loadings == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("rate", [0.002, 0.3])
def test_a_bet_on_a_coin_pays_the_likelihood_ratio(rate):
    predicted = (rate * np.linspace(1, 2, N_FILTERS)).astype(np.float32)
    for outcome, ratio in ((1.0, predicted / rate), (0.0, (1 - predicted) / (1 - rate))):
        rewards = race.new_races(np.ones(N_FILTERS, bool), TUNING)[race.REWARDS]
        race.bet(rewards, race.LEADER, predicted - rate, outcome - rate, 1 / (rate * (1 - rate)))
        assert 1 + rewards["won"][race.LEADER] == pytest.approx(ratio, rel=1e-5)


def test_an_outlier_is_cut_back_once_and_then_believed():
    own = scale.new_scale()[0]
    rewards = [*[3.0, 4.0] * 50, 1000.0, -1000.0, 900.0]
    seen = [scale.admit(own, reward, count, TUNING) for count, reward in enumerate(rewards)]
    *usual, first, low, second = scale.as_given(own, np.array(seen))
    assert usual == pytest.approx(rewards[:100])
    assert (first, second) == pytest.approx((4 + TUNING.outlier, 900))
    assert -100 < low < 3


@pytest.mark.parametrize("period", [7, 24, 333.3])
def test_a_period_is_found_under_noise(period):
    random, diary = np.random.default_rng(2), cycles.new_diary(True, TUNING.prominence)[0]
    for step, row in enumerate(random.integers(6, size=4000).tolist()):
        residual = np.sin(2 * np.pi * step / period + row) + random.normal()
        cycles.write(diary, row, step, residual, residual)
        cycles.turn_pages(diary, step, step + 1)
    assert cycles.search(diary, 4000, cycles.NO_CYCLE).period == pytest.approx(period, rel=0.01)


def test_noise_shows_no_period():
    diary, found = cycles.new_diary(True, TUNING.prominence)[0], 0
    for seed in range(40):
        diary["sums"] = np.random.default_rng(seed).normal(size=diary["sums"].shape)
        found += cycles.search(diary, 10**6, cycles.NO_CYCLE) is not None
    assert found <= 8


def test_the_sweep_runs_from_the_newest_state_to_the_oldest():
    planner, order = OnlinePlanner.new(7), []
    for state in np.random.default_rng(2).integers(7, size=50).tolist():
        planner.note_move(state, state)
        order = [state, *(other for other in order if other != state)]
        planner.totals["cursor"] = 7
        assert [planner.next_in_sweep() for _ in range(len(order) + 1)] == [*order, state]


@pytest.mark.parametrize(("share", "left"), [(-0.5, 0.25 / 1.25), (0.0, 1.0), (0.5, 1.0)])
def test_errors_that_cancel_leave_less_doubt(share, left):
    explorer = Explorer.new(np.ones((1, 1), bool))
    for miss in np.random.default_rng(0).normal(size=50):
        explorer.pool_errors(miss, share * miss, 0.1)
    assert explorer.totals[0]["net"] == pytest.approx(left)
