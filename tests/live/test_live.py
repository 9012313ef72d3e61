import copy
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import driftrl


def after_watching(means, seed):
    agent = driftrl.make_agent(n_states=1, n_actions=1)
    for reward in (np.random.default_rng(seed).random(len(means)) < means).astype(float).tolist():
        agent.observe(0, 0, reward, 0)
    return agent.inspect()


UP_AND_DOWN = np.repeat([0.2, 0.8, 0.2], 600)


def test_both_changes_are_reported():
    runs = [after_watching(UP_AND_DOWN, seed).changes for seed in range(20)]
    timely = [{step // 600 for step in run if step % 600 < 150} for run in runs]
    assert sum(found >= {1, 2} for found in timely) >= 15


@pytest.mark.parametrize("step", [700, 1300])
def test_both_changes_are_followed(step):
    means = [after_watching(UP_AND_DOWN[:step], seed).reward for seed in range(20)]
    assert np.mean(means) == pytest.approx(UP_AND_DOWN[step], abs=0.1)


def test_false_alarms_stay_within_the_stated_level():
    means = np.linspace(0.1, 0.9, 100)
    runs = [after_watching(np.full(10_000, mean), seed) for seed, mean in enumerate(means)]
    assert sum(bool(run.changes) for run in runs) <= 5


def test_the_starting_policy_is_followed_until_it_is_beaten():
    agent = driftrl.make_agent(n_states=1, action_names=["a", "b", "c"], policy=["b"])
    assert agent.act(0, explore=False) == "b"
    actions = []
    for _ in range(2000):
        actions.append(agent.act(0))
        agent.observe(0, actions[-1], {"a": 0.1, "b": 0.5, "c": 0.9}[actions[-1]], 0)
    assert actions[:5] == ["b"] * 5
    assert agent.act(0, explore=False) == "c"
    assert agent.gain == pytest.approx(0.9)


def test_a_starting_policy_that_never_nears_the_prize_is_outgrown():
    river = driftrl.make_env("riverswim").path().model(0)
    rows, rng, state = river.dense_transitions(), np.random.default_rng(0), 0
    agent = driftrl.make_agent(n_states=6, n_actions=2, policy=[0] * 6)
    # The policy earns so little that each trip upstream takes a thousand steps' allowance.
    for _ in range(40_000):
        action = agent.act(state)
        next_state = rng.choice(6, p=rows[state, action])
        agent.observe(state, action, river.rewards[state, action], next_state)
        state = next_state
    assert agent.policy.tolist() == driftrl.solve(river).policy.tolist()


def test_a_good_starting_policy_saves_most_of_the_cost_of_learning():
    agents = ["adaptive", "adaptive:policy=rule", "rule"]
    cold, warm, rule = driftrl.compare("bitrate", agents, horizon=3000, seeds=5)
    assert rule.score - warm.score < (rule.score - cold.score) / 2


@pytest.mark.parametrize("name", ["adaptive", "ucrl2", "q-learning"])
def test_looking_changes_nothing(name):
    watched, rng = driftrl.make_agent(name, 3, 2), np.random.default_rng(0)
    twin, state = copy.copy(watched), 0
    for _ in range(60):
        watched.act(state, explore=False)
        assert str(watched.inspect()).startswith(name)
        action = watched.act(state)
        assert twin.act(state) == action
        step = state, action, rng.random(), (state := int(rng.integers(3)))
        watched.observe(*step)
        twin.observe(*step)


@pytest.mark.parametrize("name", ["adaptive", "ucrl2"])
def test_insight_is_in_the_users_units(name):
    agent = driftrl.make_agent(name, 1, 2, reward_range=(-100, 100))
    rewards = np.random.default_rng(0).normal(-20, 10, 2500)
    for reward in rewards:
        agent.observe(0, 1, reward, 0)
    seen = agent.inspect()
    assert seen.gain == pytest.approx(rewards.mean(), abs=0.3)
    assert seen.reward_error[0, 1] == pytest.approx(10 / 50, rel=0.3)
    assert np.isnan(seen.reward[0, 0])
    assert seen.policy.tolist() == [1]


def test_a_big_agent_prints_briefly_and_names_stay_text():
    agent = driftrl.make_agent(state_names=[f"s\x1b{n}" for n in range(500)], n_actions=30)
    agent.observe(499, 29, 1.0, 0)
    text = str(agent.inspect())
    assert len(text.splitlines()) < 140
    assert r"'s\x1b499'  29 *" in text


def test_pandas_arguments_go_by_their_labels():
    names = {"state_names": ["good", "broken"], "action_names": ["run", "repair"]}
    mask = pd.DataFrame({"repair": [True, True], "run": [False, True]}, ["broken", "good"])
    assert driftrl.make_agent(allowed=mask, **names).allowed.tolist() == [[1, 1], [0, 1]]
    agent = driftrl.make_agent(policy=pd.Series({"broken": "repair", "good": "run"}), **names)
    assert agent.policy.tolist() == [0, 1]
    assert agent.act("good", pd.Series({"repair": True, "run": False})) == "repair"
    with pytest.raises(driftrl.InputError, match="no entry for state 'broken'"):
        driftrl.make_agent(policy={"good": "run"}, **names)


def test_a_policy_keyed_by_text_needs_named_states():
    with pytest.raises(driftrl.InputError, match="have no names"):
        driftrl.make_agent(n_states=2, n_actions=2, policy={"1": 0, "0": 1})


def test_vetoes():
    agent = driftrl.make_agent(n_states=1, action_names=["a", "b", "c"])
    for veto in ({"b"}, {1}, ["b"], [False, True, False], np.int8([0, 1, 0])):
        assert agent.act(0, veto) == agent.act(0, veto, explore=False) == "b"
    for veto in ({"a": False, "b": True}, [1], [0, 1, 2], "b", np.array(1), set()):
        with pytest.raises(driftrl.InputError, match="allowed"):
            agent.act(0, veto)


@pytest.mark.parametrize("veto", [[0, 1], (1, 0), np.flatnonzero([1, 1]), pd.Series([0, 1])])
def test_a_veto_that_may_be_a_mask_or_a_list_of_actions_is_refused(veto):
    agent = driftrl.make_agent(n_states=1, n_actions=2)
    with pytest.raises(driftrl.InputError, match="ambiguous"):
        agent.act(0, veto)
    for mask in ([False, True], np.int8([0, 1]), {1}, pd.Series({"stay": 0, "go": 1})):
        assert agent.act(0, mask) == 1


def test_a_table_that_may_list_the_actions_is_refused():
    with pytest.raises(driftrl.InputError, match="ambiguous"):
        driftrl.make_agent(n_states=2, n_actions=2, allowed=[[0, 1], [0, 1]])


def test_a_number_that_is_also_another_labels_name_is_refused():
    names = {"state_names": ["1", "0"], "action_names": ["1", "2.0", "3"]}
    agent = driftrl.make_agent(policy={"0": "1", "1": "3"}, **names)
    assert agent.policy.tolist() == [2, 0]
    for call in (
        lambda: agent.observe("0", 1, 0.5, "0"),
        lambda: agent.observe("0", np.int64(2), 0.5, "0"),
        lambda: agent.observe("0", "1", 0.5, 0),
        lambda: agent.act(1),
        lambda: agent.act("1", {1, 2}),
        lambda: driftrl.make_agent(policy=[1, 1], **names),
    ):
        with pytest.raises(driftrl.InputError, match="ambiguous"):
            call()
    assert agent.steps == 0


def test_what_act_returns_can_always_be_observed():
    for actions in (["1", "2", "3"], ["0", "1", "2"], ["10", "20", "30"]):
        agent = driftrl.make_agent(state_names=["up"], action_names=actions, policy=[actions[1]])
        agent.observe(0, agent.act(0), 0.5, 0)
        assert agent.inspect().reward_samples[0].nonzero()[0].tolist() == [1]


def test_a_mask_labelled_by_numerals_goes_by_them():
    agent = driftrl.make_agent(n_states=1, n_actions=2)
    assert agent.act(0, pd.Series({"1": True, "0": False})) == 1


def test_rewards_may_be_any_number_and_a_rounding_error_out():
    agent = driftrl.make_agent(n_states=1, n_actions=1, reward_range=(0, 0.3))
    for reward in (0.3 - 0.1 - 0.2, np.float32(0.3), Decimal("0.1"), False, np.array([0.2])):
        agent.observe(np.int32(0), 0.0, reward, np.uint8(0))
    for reward in (10**400, -1e-4, 1j):
        with pytest.raises(driftrl.InputError, match="reward"):
            agent.observe(0, 0, reward, 0)
    assert agent.steps == 5
