import numpy as np
import pytest

from driftrl import InputError, compare, load_results, make_agent, make_env, run_study

HORIZON = 600


class Counting:
    def __init__(self):
        self.seen = np.zeros(2)

    def act(self, state):
        return state % 2

    def observe(self, state, action, reward, next_state):
        self.seen[action] += 1

    def diagnostics(self):
        return {"seen": self.seen}


def run_of(agent, env="switching", **keys):
    return compare(env, [agent], horizon=HORIZON, seeds=1, **keys).runs[0]


@pytest.mark.parametrize(
    "agent",
    ["vb-ucrl", "sw-ucrl", "discount+hoeffding", "borl", "master", "pucrl2:period=3", "adaptive"],
)
def test_recording_changes_nothing_and_counts_every_step(agent):
    plain, recorded = run_of(agent, trajectories=True), run_of(agent, diagnose=37)
    assert plain.diagnosis is recorded.trajectory is None
    assert np.array_equal(plain.reward_curve, recorded.reward_curve)
    steps, diagnosis = plain.trajectory, recorded.diagnosis
    for end, plays in zip(diagnosis.steps, diagnosis.plays.cumsum(axis=0), strict=True):
        pairs = 3 * steps["state"][:end] + steps["action"][:end]
        assert np.array_equal(plays.ravel(), np.bincount(pairs, minlength=15))


def test_recording_leaves_a_learner_that_is_told_the_system_alone():
    plain, recorded = (run_of("forecast", "lost-sales", diagnose=each) for each in (False, 37))
    assert np.array_equal(plain.reward_curve, recorded.reward_curve)


def test_restarts_and_remembered_visits_follow_the_schedule():
    diagnosis = run_of("ucrl2-restarts:every=100", diagnose=HORIZON).diagnosis
    assert list(diagnosis.steps_of("restarts")) == [100, 200, 300, 400, 500, 600]
    assert np.array_equal(diagnosis["visits"].sum(axis=(1, 2)), diagnosis.steps % 100)
    assert {1, 101, 201} <= set(diagnosis.steps_of("episodes"))


def test_samples_do_not_alias_with_a_restart():
    diagnosis = run_of("ucrl2-restarts:every=30", diagnose=20).diagnosis
    assert len(set(diagnosis["visits"].sum(axis=(1, 2)))) > 10


def test_a_users_values_are_copied_as_they_were():
    diagnosis = run_of(Counting, diagnose=10).diagnosis
    assert np.array_equal(diagnosis["seen"].sum(axis=1), diagnosis.steps)
    assert list(diagnosis.played_policy.max(axis=0)) == [0, 1, 0, 1, 0]


@pytest.mark.parametrize(("values", "cause"), [([1], "a dictionary"), ({"x": "high"}, "'x' must")])
def test_values_that_are_not_numbers_are_refused(values, cause):
    with pytest.raises(InputError, match=cause):
        run_of(type("Odd", (Counting,), {"diagnostics": lambda _: values}), diagnose=True)


def test_a_study_stores_it_and_the_gain_curve(tmp_path):
    keys = {"diagnose": 20, "gain_regret": True}
    study = {"horizon": HORIZON, "seeds": 1, "envs": ["switching"], "agents": ["vb-ucrl"]}
    run_study(study | keys, tmp_path)
    (stored,), fresh = load_results(tmp_path)["switching"].runs, run_of("vb-ucrl", **keys)
    np.testing.assert_equal(stored.diagnosis.to_arrays(), fresh.diagnosis.to_arrays())
    assert np.array_equal(stored.gain_regret_curve, fresh.gain_regret_curve)


def test_the_played_policy_is_what_act_follows_and_the_best_guess_is_not():
    agent = make_agent("sw-ucrl", 5, 3, window=200)
    assert agent.played_policy is None
    model, random = make_env("switching").path().model(0), np.random.default_rng(0)
    differences = 0
    for state in random.integers(5, size=200).tolist():
        action = agent.act(state)
        assert action == agent.played_policy[state]
        differences += action != agent.policy[state]
        agent.observe(state, action, float(model.rewards[state, action]), int(random.integers(5)))
    assert differences > 20
