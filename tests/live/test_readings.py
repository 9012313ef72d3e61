"""An agent with bins takes readings, and keeps its bins in its file."""

import copy

import numpy as np
import pandas as pd
import pytest

import driftrl

BINS = driftrl.Bins.even(0, 100, 4) * driftrl.Bins([0.5])


def test_readings_teach_what_their_states_do_and_the_bins_are_kept(tmp_path):
    agent, plain = driftrl.make_agent(n_actions=2, bins=BINS), driftrl.make_agent("adaptive", 8, 2)
    readings = np.random.default_rng(0).random((200, 2)) * [100, 1]
    for step, (now, later) in enumerate(zip(readings, readings[1:].tolist(), strict=False)):
        if step == 100:
            agent.save(tmp_path / "agent.npz")
            agent = copy.copy(driftrl.load_agent(tmp_path / "agent.npz"))
        action = agent.act(now)
        assert action == plain.act(BINS(*now))
        agent.observe(now, action, now[1] * action, later)
        plain.observe(BINS(*now), action, now[1] * action, BINS(*later))
    assert (agent.bins, plain.bins) == (BINS, None)


def test_fit_takes_its_states_from_the_bins():
    log = pd.DataFrame({"state": [0, 1], "action": [0, 1], "reward": [0, 1], "next_state": [1, 0]})
    agent = driftrl.fit(log, bins=BINS, n_actions=2, reward_range=(0, 1))
    assert (agent.n_states, agent.bins, agent.steps) == (8, BINS, 2)


def test_a_whole_number_is_not_guessed_to_be_a_reading_or_a_bin():
    agent = driftrl.make_agent(n_actions=1, bins=driftrl.Bins([10, 20]))
    with pytest.raises(driftrl.InputError, match=r"ambiguous.*\[2\]"):
        agent.act(2)
    agent.observe([2], 0, 1.0, 25.0)
    assert [each.tolist() for each in agent.inspect().outcomes] == [[0], [0], [2], [1.0]]


@pytest.mark.parametrize("state", [[1.0], 3.0, [np.nan, 0.0], [[1, 2], [3, 4]], None, 8, [1, [2]]])
def test_bad_readings_are_refused(state):
    with pytest.raises(driftrl.InputError):
        driftrl.make_agent(n_actions=2, bins=BINS).act(state)


def test_bins_that_contradict_the_size_are_refused():
    with pytest.raises(driftrl.InputError, match="make 8 states, not 5"):
        driftrl.make_agent("adaptive", 5, 2, bins=BINS)
