"""When the learners plan, and what they pick. They run here as plain Python."""

import numpy as np
import pytest
from support.learners import build, remember

# The generator wraps around on purpose, which NumPy reports outside compiled code.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


def planning_times(spec, horizon):
    learner, times = build(spec, 1, 1), []
    for time in range(1, horizon + 1):
        learner.observe(0, learner.act(0, np.ones(1, bool)), 0.5, 0)
        if learner.planner.outcome[0]["plans"] > len(times):
            times.append(time)
    return times


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("ucrl2", [1, 2, 3, 5, 9, 17, 33]),
        ("ucrl2b", [1, 2, 3, 5, 9, 17, 33]),
        ("ucrl2b:episode_rule=printed", [1, 3, 6, 12, 24]),
        ("sw-ucrl:window=10", [1, 2, 3, 5, 9, 17, 27, 37]),
        ("ucrl2-restarts:every=20", [1, 2, 3, 5, 9, 17, 21, 22, 23, 25, 29, 37]),
    ],
)
def test_an_episode_lasts_until_a_count_doubles_or_a_restart(spec, expected):
    assert planning_times(spec, 40) == expected


def test_an_exhausted_pair_ends_the_episode_only_when_it_is_about_to_be_played():
    learner, plans = build("ucrl2", 3, 1), []
    for state, next_state in [(0, 1), (1, 2), (2, 0), (0, 1)]:
        learner.observe(state, learner.act(state, np.ones(1, bool)), 0.5, next_state)
        plans.append(learner.planner.outcome[0]["plans"])
    assert plans == [1, 1, 1, 2]


def test_ties_fall_evenly_among_the_least_visited():
    picks = [
        remember(build("ucrl2", 1, 4, seed=seed), [(1, 1, 0)]).act(0, np.ones(4, bool))
        for seed in range(600)
    ]
    assert 1 not in picks
    assert np.bincount(picks) == pytest.approx([200, 0, 200, 200], abs=45)


def test_q_learning_follows_its_update_and_ignores_forbidden_values():
    learner = build("q-learning", allowed=np.array([[True, True], [False, True]]))
    learner.observe(1, 1, 1.0, 0)
    learner.observe(0, 0, 0.5, 1)
    expected = [[0.1 * (0.5 + 0.95 * 0.1), 0], [-np.inf, 0.1]]
    assert learner.action_values == pytest.approx(np.array(expected))


@pytest.mark.parametrize(
    ("name", "shares"),
    [("q-learning", [1 / 30, 0, 28 / 30, 1 / 30]), ("uniform", [1 / 3, 0, 1 / 3, 1 / 3])],
)
def test_how_often_each_allowed_action_is_drawn(name, shares):
    allowed = np.array([[True, False, True, True]])
    learner = build(name, allowed=allowed)
    learner.observe(0, 2, 1.0, 0)
    picks = [learner.act(0, allowed[0]) for _ in range(6000)]
    assert np.bincount(picks) == pytest.approx(6000 * np.array(shares), rel=0.05, abs=50)
