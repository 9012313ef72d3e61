import numpy as np
import pytest
from support.learners import build, dense_weights, remember

S, A = 40, 2


def steps_of(seed, length):
    """Half go to one pair, so that one row outgrows the pool while others still move."""
    rng = np.random.default_rng(seed)
    pairs = rng.integers(S * A, size=length) * rng.integers(2, size=length)
    return list(zip(pairs, rng.random(length), rng.integers(S, size=length), strict=True))


def assert_holds_exactly(counts, steps):
    weights, rewards = np.zeros((S * A, S)), [[] for _ in range(S * A)]
    for pair, reward, next_state in steps:
        weights[pair, next_state] += 1
        rewards[pair].append(reward)
    assert np.array_equal(dense_weights(counts), weights)
    assert np.array_equal(counts.pairs["size"], np.count_nonzero(weights, axis=1))
    for pair, seen in enumerate(rewards):
        assert counts.visits(pair) == len(seen)
        assert counts.mean_reward(pair) == pytest.approx(np.mean(seen or 0), abs=1e-10)
        assert counts.reward_variance(pair) == pytest.approx(np.var(seen or 0), abs=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_the_pool_grows_without_dropping_an_observation(seed):
    fresh, steps = build("ucrl2", S, A), steps_of(seed, 5000)
    counts = remember(fresh, steps).memory.counts
    assert len(counts.entries) > 4 * len(fresh.memory.counts.entries)
    assert_holds_exactly(counts, steps)


@pytest.mark.parametrize("window", [1, 2, 37, 1500, 5000])
def test_a_window_holds_its_last_steps(window):
    learner, steps = build("sw-ucrl", S, A, window=window), steps_of(window, 3000)
    for first in range(0, 3000, 500):
        learner = remember(learner, steps[first : first + 500])
        assert_holds_exactly(learner.memory.counts, steps[: first + 500][-window:])
        assert learner.memory.outlook().clock == first + 501


@pytest.mark.parametrize("idle", [0, 30, 100, 10**9])
def test_idle_time_empties_a_window(idle):
    steps = steps_of(0, 260)
    learner = remember(build("sw-ucrl:window=100", S, A), steps[:250])
    learner.advance(idle)
    assert_holds_exactly(
        remember(learner, steps[250:]).memory.counts, steps[min(160 + idle, 250) :]
    )


def test_rows_are_reused_after_a_restart():
    steps = steps_of(0, 2500)
    learner = remember(build("ucrl2-restarts:every=1000", S, A), steps)
    assert_holds_exactly(learner.memory.counts, steps[2000:])
