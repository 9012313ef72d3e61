from functools import partial

import numpy as np
import pytest
from support.studies import SMALL, write_study

from driftrl import MDP, Environment, InputError, compare, load_results, make_env, run_study

WORLD = """
import numpy as np
import driftrl
from pay import PAY

def make(seed, horizon, arms=2):
    random = np.random.default_rng(seed)
    rewards = PAY * random.random((2, 1, arms))
    models = [driftrl.MDP(np.ones((1, arms, 1)), each) for each in rewards]
    return driftrl.Environment(models, (np.arange(horizon) >= horizon // 2).astype(int))

def careless():
    return make(None, 200)
"""


def arms(seed, top=1.0):
    rewards = top * np.random.default_rng(seed).random((1, 2))
    return Environment(MDP(np.ones((1, 2, 1)), rewards))


def best_total(seed, horizon, count, pay=1):
    return pay * np.random.default_rng(seed).random((2, count)).max(axis=1).mean() * horizon


@pytest.fixture
def world(folder):
    (folder / "world.py").write_text(WORLD)
    (folder / "pay.py").write_text("PAY = 1\n")
    return folder


def test_each_seed_has_its_own_path_and_its_own_reward_range():
    results = compare(partial(arms, top=50.0), ["q-learning"], horizon=100, seeds=3)
    assert results.env == "arms:top=50.0"
    for run in results.runs:
        assert run.optimal == pytest.approx(5000 * np.random.default_rng(run.seed).random(2).max())
    with pytest.raises(InputError, match="another reward_range for seed 1"):
        make_env(arms, top=50.0).path(10, seed=1)


@pytest.mark.parametrize(
    ("function", "values", "cause"),
    [
        (arms, {"tip": 1}, "Did you mean 'top'"),
        (partial(arms, seed=1), {}, "gets its seed from each run"),
        (lambda size: None, {}, "needs a value for size"),
        (lambda: 3, {}, "must return a driftrl.Environment, not 3"),
        ("no_such_module:make", {}, "cannot import"),
    ],
)
def test_mistakes_are_named(function, values, cause):
    with pytest.raises(InputError, match=cause):
        make_env(function, **values)


def test_a_study_sweeps_it_tunes_out_of_sample_and_keys_it_by_its_source(world, driftrl):
    envs = [{"name": "world:make", "grid": {"arms": [2, 3]}}]
    agents = [{"name": "q-learning", "tune": {"epsilon": [0.1, 0.5]}}]
    study = write_study(world, envs=envs, agents=agents, tuning_seeds=1, horizon=[100, 200])
    results = run_study(study, "out", workers=1)
    for row in results.to_frame().itertuples():
        assert row.optimal == pytest.approx(best_total(row.seed, row.horizon, row.env_arms))
    assert "in-sample" not in repr(results)
    assert (results.computed, run_study(study, "out").computed) == (16, 0)
    (world / "pay.py").write_text("PAY = 0.5\n")
    assert "pay.py has changed" in " ".join(load_results("out").notes)
    ran = driftrl("compare world:make:arms=4 --agent uniform --horizon 50 --seeds 1 --out out")
    assert ran.status == 0
    assert load_results("out").to_frame().optimal[0] == pytest.approx(best_total(0, 50, 4, 0.5))


def test_a_study_refuses_a_function_that_does_not_repeat_itself(world):
    with pytest.raises(InputError, match="two different environments for one seed"):
        run_study(SMALL | {"envs": ["world:careless"]}, "out")


def test_switching_can_change_at_random_times():
    env = make_env("switching:changes=3,timing=random")
    steps = np.array([env.path(1000, seed).change_steps() for seed in range(100)])
    # The order statistics of three uniform draws have means of 1/4, 1/2 and 3/4.
    assert steps.mean(axis=0) == pytest.approx([250, 500, 750], abs=70)
    assert steps.std(axis=0).min() > 100
    assert list(env.path(4).change_steps()) == [1, 2, 3]
