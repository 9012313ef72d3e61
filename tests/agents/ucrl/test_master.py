"""MASTER's schedule, tests and base learners, against direct accounts of each."""

import math

import numpy as np
import pytest
from support.learners import build, dense_weights

import driftrl
from driftrl.agents.contract import kernels
from driftrl.agents.ucrl.multiscale import PASSED, REGRET_TEST, REWARD_TEST, WIDENING_TEST

# Outside compiled code, NumPy warns when the generator's state wraps around.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")
SPEC = "master:horizon=63,diameter=2,regret_scale=0.1"


def rho(steps):
    return min(0.1 * (2 * 3 * math.sqrt(2 / steps) + 2 * 6 / steps), 2)


def test_intervals_get_learners_by_the_ratio_of_rates():
    master = build(SPEC, 3, 2)
    schedule, block, drawn = master.schedule, master.schedule.block[0], []
    schedule.advance(31, master.random)
    for _ in range(32 * 400):
        drawn.append(schedule.intervals["has_learner"].copy())
        assert block["playing"] == drawn[-1].argmax()
        schedule.advance(1, master.random)
    for order, column in enumerate(np.array(drawn).T):
        intervals = column.reshape(-1, 2**order)
        assert (intervals == intervals[:, :1]).all()
        chance = rho(32) / rho(2**order)
        error = math.sqrt(chance * (1 - chance) / len(intervals))
        assert intervals.mean() == pytest.approx(chance, abs=4 * error)


@pytest.mark.parametrize("gap", [1, 2, 7, 30, 31, 100, 10**10])
def test_idle_time_moves_through_the_blocks(gap):
    master = build(SPEC, 3, 2)
    for now in range(gap + 1, 5 * gap, gap):
        master.advance(gap)
        order = min(5, now.bit_length() - 1)
        assert master.schedule.block[["order", "offset"]].item() == (order, now % 2**order)


def test_the_two_tests_fire_when_their_definitions_say():
    master, rng = build(SPEC, 3, 2, test_scale=1.5e-4), np.random.default_rng(0)
    schedule, block = master.schedule, master.schedule.block[0]
    factor = 1.5e-4 * 18 * (math.log2(63) + 1) * math.log(63 / 0.05)
    for gain, reward in rng.random((4000, 2)):
        if block["offset"] == 0:
            gains, rewards = [], []
        gains.append(gain)
        rewards.append(reward)
        done, expected = len(gains), PASSED
        if np.mean(gains) - np.mean(rewards) >= 3 * factor * rho(done):
            expected = REGRET_TEST
        for length in 2 ** np.flatnonzero(schedule.intervals["has_learner"]):
            if done % length == 0 and np.mean(rewards[-length:]) >= (
                min(gains) + 9 * factor * rho(length)
            ):
                expected = REWARD_TEST
        assert schedule.test(gain, reward) == expected
        if expected == PASSED:
            schedule.advance(1, master.random)
        else:
            schedule.restart(expected, master.random)
            assert block["order"] == 0
    assert schedule.firings[[REWARD_TEST, REGRET_TEST]].min() > 10


def test_an_unknown_diameter_doubles_after_too_many_epochs():
    master, guesses = build("master:horizon=100,knows=changes,changes=2"), []
    for _ in range(7):
        master.schedule.restart(REWARD_TEST, master.random)
        guesses.append(master.schedule.block[0]["diameter"])
    assert guesses == [1, 1, 2, 2, 2, 4, 4]


def test_only_the_playing_learner_learns():
    master, rng = build(SPEC, 3, 2), np.random.default_rng(0)
    weights = np.zeros((6, 6, 3))
    for state, action, next_state in rng.integers((3, 2, 3), size=(400, 3)).tolist():
        order = master.schedule.block[0]["playing"]
        if master.schedule.intervals[order]["is_fresh"]:
            weights[order] = 0
        weights[order, state * 2 + action, next_state] += 1
        assert kernels.observe(master, state, action, 0.5, next_state)
        assert np.array_equal(dense_weights(master.counts).reshape(6, 6, 3), weights)
        assert master.estimates().reward_samples.sum() == weights.sum(axis=(1, 2)).max()


def test_the_widening_doubles_until_the_bias_is_narrow():
    """Two states that never meet, paying 0 and 1: a widening η gives a bias of span 2/η."""
    master = build("master:horizon=4096,diameter=8,confidence_scale=1e-15", 2, 1)
    master.playing()
    for state in (0, 1):
        master.base(0).observe(state, 0, float(state), state)
    master.clocks[0], master.plans[0]["is_running"] = 10**6, False
    master.playing()
    assert master.plans[0]["widening"] == 1 / 8
    assert master.plans[0]["gain"] == pytest.approx(1, abs=1e-3)

    master.plans[0]["widening_sum"] = 4 * 2 * math.sqrt(10**6 * math.log(2 * 4096 / 0.05)) - 0.1
    master.observe(1, 0, 1.0, 1)
    assert master.schedule.firings.tolist() == np.eye(3)[WIDENING_TEST].tolist()


def test_master_learns_over_bernstein_sets_once_they_are_narrowed():
    spec = "master+bernstein:regret_scale=0.001,confidence_scale=0.002"
    results = driftrl.compare("switching:changes=0", [spec], horizon=20_000, seeds=2)
    assert results.to_dict()["agents"][0]["score"] > 0.3
