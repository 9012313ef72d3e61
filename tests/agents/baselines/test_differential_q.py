import numpy as np
import pytest
from support.learners import build

import driftrl
from driftrl.agents.contract import kernels


def test_two_updates_by_hand():
    learner = build("differential-q:step_size=0.5,eta=0.25", 2, 2)
    kernels.observe(learner, 0, 1, 1.0, 1)  # δ = 1
    kernels.observe(learner, 1, 0, 0.0, 0)  # δ = 0 − 1/8 + 1/2
    assert learner.action_values.tolist() == [[0, 0.5], [3 / 16, 0]]
    assert learner.gain[0] == 1 / 8 + 3 / 64


def test_from_random_play_it_finds_the_best_gain_and_bias():
    """Puterman and Chan's example 7.3 has gain 20/7, and a gap of 15/7 in bias."""
    rewards, to_second = [[3, 5], [-5, 2]], [[0.2, 1], [1, 0.6]]
    agent = driftrl.make_agent(
        "differential-q:epsilon=1,step_size=0.005", n_states=2, n_actions=2, reward_range=(-5, 5)
    )
    state = 0
    for luck in np.random.default_rng(0).random(30_000):
        action = agent.act(state)
        next_state = int(luck < to_second[state][action])
        agent.observe(state, action, rewards[state][action], next_state)
        state = next_state
    values = agent.inspect().action_values.max(axis=1)
    assert agent.policy.tolist() == [1, 1]
    assert (agent.gain, values[0] - values[1]) == pytest.approx((20 / 7, 15 / 7), abs=0.15)


def test_steps_that_diverge_are_noted_and_leave_it_choosing_real_actions():
    spec = "differential-q:step_size=1,eta=50"
    run = driftrl.compare("switching", [spec], horizon=5000, seeds=1, trajectories=True).runs[0]
    assert run.notes == ("diverged: use a smaller step_size or eta",)
    assert set(run.trajectory["action"]) == {0, 1, 2}
