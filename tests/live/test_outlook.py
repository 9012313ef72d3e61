"""The gain that `adaptive` reports: it comes with an interval that holds, or is withheld."""

import numpy as np
import pandas as pd
import pytest

import driftrl

pytestmark = pytest.mark.filterwarnings("ignore:Inferred")


def fitted(rows):
    return driftrl.fit(pd.DataFrame(rows, columns=["state", "action", "reward", "next_state"]))


def test_the_interval_covers_what_the_policy_earns_in_a_fixed_model():
    env, covered, widths = driftrl.make_env("switching:changes=0"), 0, []
    for run in driftrl.compare(
        env, "q-learning:epsilon=1", horizon=2000, seeds=20, trajectories=True
    ).runs:
        agent, model = fitted(run.trajectory), env.path(2000, run.seed).model(0)
        chosen = np.arange(5), agent.policy
        shares = np.linalg.matrix_power(model.dense_transitions()[chosen], 200)[0]
        low, high = agent.gain_interval
        assert low < agent.gain < high
        covered += low <= shares @ model.rewards[chosen] <= high
        widths.append(high - low)
    assert covered >= 18
    assert np.mean(widths) < 0.15


def test_it_is_withheld_where_the_states_hide_what_the_actions_change():
    # Action 1 pays at once, and wears out a machine whose wear is not in the state.
    random, wear, rows = np.random.default_rng(0), 0.0, []
    for step in range(8000):
        action = int(random.random() < (0.6 if step // 400 % 2 else 0.05))
        wear += (action - wear) / 50
        rows.append((0, action, 0.2 * action - wear + random.normal(0, 0.1), 0))
    agent = fitted(rows)
    assert (agent.policy.tolist(), agent.gain, agent.gain_interval) == ([1], None, None)
    assert "withheld" in str(agent.inspect())


def test_a_policy_that_it_has_followed_in_a_moving_world_gets_the_range_that_it_earned():
    agent, random = driftrl.make_agent(n_states=1, n_actions=2), np.random.default_rng(0)
    for step in range(5000):
        action = agent.act(0)
        agent.observe(0, action, 10 * action + np.sin(step / 300) + random.normal(0, 0.1), 0)
    low, high = agent.gain_interval
    assert 8 < low < 9.5 < agent.gain + 0.6
    assert 10.5 < high < 12
