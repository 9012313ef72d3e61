"""The default agent: its filters against textbook ones, and its behaviour on known cases."""

import numpy as np
import pytest

import driftrl
from driftrl.agents.adaptive import filters
from driftrl.agents.adaptive.context import Context
from driftrl.agents.adaptive.model import MOST_SUCCESSORS
from driftrl.agents.adaptive.recency import move_to_front, next_older
from driftrl.agents.adaptive.tuning import Tuning
from driftrl.core.arrays import records


def bandit(means, stays):
    models = [driftrl.MDP(np.ones((1, len(row), 1)), [row]) for row in means]
    return driftrl.Environment(models, np.repeat(range(len(stays)), stays), noise="bernoulli")


def result(env, agent="adaptive", seeds=3, **options):
    return driftrl.compare(env, agent, seeds=seeds, **options)[agent]


def test_each_filter_is_the_kalman_filter_of_its_process():
    random, size = np.random.default_rng(0), filters.N_FILTERS
    covariance, reverted = filters.FIRST_COVARIANCE.copy(), np.zeros(size)
    level, anchor = 0.3 * filters.PLAIN, 0.3 * filters.PLAIN
    means = np.stack([level, anchor], axis=1)
    full = covariance[[0, 1, 1, 2]].T.reshape(size, 2, 2).copy()
    for elapsed, observed in zip(random.integers(1, 6, 40), random.random(40), strict=True):
        filters.advance_covariance(covariance, float(elapsed), 0.0, reverted)
        filters.advance_means(level, anchor, covariance, reverted, observed, 0.0, np.zeros(size))
        for index, kept in enumerate(np.exp(-elapsed * filters.RATE)):
            move = np.array([[kept, 1 - kept], [0, 1]])
            prior = move @ full[index] @ move.T
            prior[0, 0] += filters.VARIANCE[index] * (1 - kept**2)
            gain, predicted = prior[:, 0] / (prior[0, 0] + 1), move @ means[index]
            means[index] = predicted + gain * (observed - predicted[0])
            full[index] = prior - np.outer(gain, prior[0])
    assert np.stack([level, anchor], axis=1) == pytest.approx(means, abs=1e-3)
    assert covariance[filters.LEVEL] == pytest.approx(full[:, 0, 0], rel=1e-2)


def test_the_context_regression_is_ridge_regression():
    random, context = np.random.default_rng(1), Context.new(1, 1, 24, Tuning())
    rows, observed = [], random.random(200)
    for step, value in enumerate(observed):
        context.set_time(step)
        rows.append(context.vectors[0].copy())
        if step:
            context.weigh_observation(0, 0.0)
            context.learn(0, value, 0.0, 0.0)
        else:
            context.start_pair(0)
            context.loadings[0, 0] = value
    design, penalty = np.array(rows), np.diag([0, *(1 / np.array(context.prior[1:]))])
    expected = np.linalg.solve(design.T @ design + penalty, design.T @ observed)
    assert context.loadings[0] == pytest.approx(expected, abs=1e-9)


def test_the_sweep_runs_from_the_newest_state_to_the_oldest():
    states, order = records(8, newer=np.int64, older=np.int64), []
    states["newer"] = states["older"] = 7
    for state in np.random.default_rng(2).integers(7, size=50).tolist():
        move_to_front(states, state, state in order)
        order = [state, *(other for other in order if other != state)]
        walked = [next_older(states, 7)]
        for _ in order:
            walked.append(next_older(states, walked[-1]))
        assert walked == [*order, state]


@pytest.mark.parametrize(
    ("env", "least"),
    [
        ("drift", 0.76),
        ("switching", 0.96),
        ("riverswim:changes=4", 0.96),
        ("faint", 0.95),
        ("moving-goal", 0.93),
        ("storm", 0.85),
        ("flicker", 0.85),
    ],
)
def test_it_learns(env, least):
    assert result(env).score > least


def test_a_period_helps_and_is_the_only_thing_it_is_told():
    plain, told = result("periodic"), result("periodic", "adaptive:period=10000")
    assert told.score > max(0.92, plain.score)
    assert [agent.runs[0].told for agent in (plain, told)] == [{}, {"period": 10_000}]


def test_a_wrong_period_costs_little():
    assert result("drift", "adaptive:period=777").score > result("drift").score - 0.03


def test_it_finds_an_unplayed_action_that_improves():
    env = bandit([[0.6, 0.1], [0.6, 0.95]], [3000, 7000])
    for run in result(env, seeds=20, trajectories=True).runs:
        assert run.trajectory["action"][-3000:].mean() > 0.95


def test_it_maximises_the_average_reward_and_not_a_discounted_one():
    # The loop averages 0.5 against 0.3 at home, but any discount up to 0.995 prefers home.
    size = 400
    transitions, rewards = np.zeros((size, 2, size)), np.zeros((size, 2))
    transitions[np.arange(size), :, (np.arange(size) + 1) % size] = 1
    transitions[0, 0] = np.eye(size)[0]
    rewards[size // 2 :], rewards[0, 0] = 1.0, 0.3
    found = result(driftrl.MDP(transitions, rewards), horizon=40_000, oracle=False)
    assert found.reward / 40_000 > 0.48


def test_the_units_of_reward_do_not_matter():
    random = np.random.default_rng(3)
    transitions, rewards = random.dirichlet(np.ones(4), (4, 3)), random.integers(0, 17, (4, 3)) / 16
    actions = []
    for low, high in ((0, 1), (-4096, 4096)):
        model = driftrl.MDP(transitions, low + rewards * (high - low))
        env = driftrl.Environment(model, reward_range=(low, high))
        actions.append(result(env, seeds=1, horizon=5000, trajectories=True).runs[0].trajectory)
    assert (actions[0]["action"] == actions[1]["action"]).all()


def test_rows_wider_than_it_keeps_are_still_learned():
    env = f"switching:n_states={2 * MOST_SUCCESSORS},n_actions=2,changes=0,noise=none"
    assert result(env, seeds=1).score > 0.93


def test_an_action_that_is_always_vetoed_stops_drawing_it_away():
    # Action 0 stays and pays in state 0; action 1 changes state; action 2 is never let through.
    agent, state, earned = driftrl.make_agent(n_states=2, n_actions=3), 0, []
    for _ in range(3000):
        action = agent.act(state, allowed=[True, True, state == 0])
        reward, next_state = 0.5 * (state == action == 0), 1 - state if action == 1 else state
        agent.observe(state, action, reward, next_state)
        state = next_state
        earned.append(reward)
    assert np.mean(earned[1000:]) > 0.48
