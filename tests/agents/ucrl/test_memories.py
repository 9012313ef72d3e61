"""Discounting, and restarts at the true changes, against direct sums."""

import numpy as np
import pytest
from support.learners import build, dense_weights, random_model, random_steps, remember

import driftrl

S, A = 12, 2


def some_steps(length):
    rng = np.random.default_rng(0)
    return random_steps(rng, *random_model(rng, S, A), length)


@pytest.mark.parametrize("rate", [{"discount": 0.998}, {"time_constant": -1 / np.log(0.998)}])
def test_a_discount_weighs_each_step_by_its_age(rate):
    steps = some_steps(1500)
    learner = remember(build("discount+hoeffding", S, A, **rate), steps[:700])
    learner.memory.outlook()
    learner.advance(300)
    learner = remember(learner, steps[700:])
    pairs, rewards, next_states = map(np.array, zip(*steps, strict=True))
    times = np.r_[0:700, 1000:1800]
    weight, weights = 0.998 ** (times[-1] - times), np.zeros((S * A, S))
    np.add.at(weights, (pairs, next_states), weight)
    visits, counts = weights.sum(axis=1), learner.memory.counts

    before = counts.pairs.copy()
    found = learner.estimates()
    assert np.array_equal(counts.pairs, before)
    assert found.reward_samples == pytest.approx(visits)
    assert found.reward == pytest.approx(np.bincount(pairs, weight * rewards) / visits)
    assert found.probability == pytest.approx(
        (weights / visits[:, None])[found.pair, found.next_state]
    )

    assert learner.memory.outlook().clock == 1801
    assert dense_weights(counts) == pytest.approx(weights)
    assert counts.pairs["visits"] == pytest.approx(visits)


@pytest.mark.parametrize(("idle", "is_known"), [(46, True), (47, False), (10**10, False)])
def test_a_pair_is_forgotten_below_a_hundredth_of_a_visit(idle, is_known):
    learner = remember(build("discount+hoeffding:time_constant=10", S, A), [(3, 1.0, 5)])
    learner.advance(idle)
    assert learner.estimates().pair.tolist() == [3] * is_known
    learner.memory.outlook()
    assert (learner.memory.counts.visits(3) > 0) == is_known


def test_a_successor_that_stopped_occurring_leaves_its_row():
    learner = build("discount+hoeffding:discount=0.5", S, A)
    counts = remember(learner, [(0, 1.0, 5)] + [(0, 0.0, 7)] * 60).memory.counts
    assert [counts.entries[index]["state"] for index in counts.row(0)] == [7]
    assert counts.visits(0) == pytest.approx(2)


@pytest.mark.parametrize("listed", ["40 0 15 15", [15, 40], np.array([15, 40])])
def test_true_changes_keeps_only_the_current_segment(listed):
    learner = build("true-changes+hoeffding", S, A, change_steps=listed)
    for done, step in enumerate(some_steps(60), 1):
        learner = remember(learner, [step])
        start = max(each for each in (0, 15, 40) if each <= done)
        assert learner.memory.counts.pairs["visits"].sum() == done - start


@pytest.mark.parametrize(("changes", "steps"), [(0, []), (4, [200, 400, 600, 800])])
def test_true_changes_is_told_them(changes, steps):
    env = driftrl.make_env("switching", changes=changes)
    agent = driftrl.make_agent("true-changes+bernstein", env=env, horizon=1000)
    assert agent.told["change_steps"].tolist() == steps


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("true-changes+hoeffding", "must be told change_steps"),
        ("true-changes+hoeffding:change_steps=-3", "change_steps"),
        ("discount+hoeffding:discount=1", "discount=1"),
        ("discount+hoeffding:discount=0.9,time_constant=5", "not both"),
        ("detect+hoeffding:reset=all", "reset=all"),
        ("r-bocpd-ucrl2:splits=100000000", "detector's size"),
        ("swucrl2-cw:horizon=100", "must be told variation_r.*budgets=unknown"),
        ("borl", "must be told horizon"),
        ("master:horizon=100", "must be told diameter.*knows="),
        ("master+nonsense", "belief 'nonsense'"),
        ("master+posterior:confidence_scale=0.1", "parameter 'confidence_scale'"),
        ("master:window=5", "parameter 'window'"),
    ],
)
def test_bad_settings_are_named(spec, message):
    with pytest.raises(driftrl.InputError, match=message):
        driftrl.make_agent(spec, 3, 2)


def test_restarts_at_every_step_are_named_as_the_cause_of_not_learning():
    results = driftrl.compare("drift", "true-changes+hoeffding", horizon=500, seeds=1)
    assert "500 phases of one step" in " ".join(results.notes)
