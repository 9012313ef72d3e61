import copy
import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from support.paths import swapped_bandit, use_blocks_of

import driftrl
from driftrl.envs.registry import FAMILIES
from driftrl.gym import run, to_gymnasium

IDS = [name for name in gymnasium.registry if name.startswith("driftrl/")]


def check_strictly(env):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(env)


def rollout(env, steps=60):
    return [env.step(step % 3)[:2] for step in range(steps)]


def test_every_family_is_registered():
    assert [gymnasium.spec(name).kwargs["env"] for name in IDS] == list(FAMILIES)
    assert {"driftrl/Drift-v0", "driftrl/CellSleep-v0", "driftrl/RiverSwim-v0"} <= set(IDS)


@pytest.mark.parametrize("name", IDS)
def test_families_pass_check_env(name):
    check_strictly(gymnasium.make(name, horizon=500).unwrapped)


def test_environments_models_and_files_pass_check_env(tmp_path):
    file = tmp_path / "model.csv"
    file.write_text("state,action,next_state,probability,reward\na,go,b,1,2\nb,back,a,1,-1\n")
    for source in (swapped_bandit(5, 10), driftrl.MDP(np.ones((1, 2, 1)), [[0, 1]]), file):
        check_strictly(to_gymnasium(source))


def test_gymnasium_and_pandas_are_loaded_only_when_asked_for():
    code = """
import sys, driftrl
driftrl.compare
assert not {"gymnasium", "pandas"} & sys.modules.keys()
assert driftrl.gym.run
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_id_alone_imports_the_package():
    code = """
import gymnasium
assert gymnasium.make("driftrl.gym:driftrl/Drift-v0", n_states=20).observation_space.n == 20
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("spec", ["drift:start_state=random", "inventory:hold=3"])
def test_a_seed_gives_the_run_that_compare_gives(spec, monkeypatch):
    use_blocks_of(monkeypatch, 64)
    results = driftrl.compare(spec, "q-learning", horizon=300, seeds=[7], trajectories=True)
    (expected,) = results["q-learning"].runs
    env = to_gymnasium(spec, 300)
    assert env.reset(seed=7)[0] == expected.trajectory["state"][0]
    steps = [env.step(action) for action in expected.trajectory["action"]]
    assert [step[:2] for step in steps] == expected.trajectory[["next_state", "reward"]].tolist()
    assert sum(step[4]["mean_reward"] for step in steps) == pytest.approx(expected.reward)
    assert [step[2:4] for step in steps] == [(False, False)] * 299 + [(False, True)]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
    (episode,) = run(env, "q-learning", seed=7).episodes
    assert episode.reward == pytest.approx(expected.realised_reward)


def test_reset_with_the_same_seed_gives_the_same_run():
    env, runs = gymnasium.make("driftrl/Drift-v0", step=0.2), []
    for seed in (3, None, 3, None, 4):
        env.reset(seed=seed)
        runs.append(rollout(env))
    assert runs[:2] == runs[2:4]
    assert runs[1] != runs[0] != runs[4]


@pytest.mark.parametrize("name", ["driftrl/Drift-v0", "driftrl/CellSleep-v0"])
def test_a_deep_copy_goes_on_alike_and_apart(name, monkeypatch):
    use_blocks_of(monkeypatch, 16)
    env = gymnasium.make(name, horizon=200)
    env.reset(seed=0)
    rollout(env)
    twin = copy.deepcopy(env)
    assert rollout(env) == rollout(twin)


def test_a_vector_of_environments_meets_consecutive_seeds_and_restarts():
    vector = gymnasium.make_vec("driftrl/Drift-v0", 2, horizon=60)
    vector.reset(seed=4)
    steps = [vector.step([step % 3] * 2) for step in range(62)]
    single = to_gymnasium("drift", 60)
    single.reset(seed=5)
    assert [(step[0][1], step[1][1]) for step in steps[:60]] == rollout(single)
    assert [step[3].all() for step in steps[58:]] == [False, True, False, False]
    assert steps[-1][4]["action_mask"].shape == (2, 3)


def test_a_forbidden_action_wastes_the_step():
    env = to_gymnasium("inventory", start_state=8)
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1] * 3 + [0] * 8
    state, reward, _, _, info = env.step(3)
    assert (state, reward, info["forbidden"]) == (8, -13, True)
    assert not env.step(env.action_space.sample(info["action_mask"]))[4]["forbidden"]


def test_mistakes_are_named():
    env = to_gymnasium("drift")
    env.reset(seed=0)
    for action in (-1, 3, 0.5, "up"):
        with pytest.raises(driftrl.InputError, match="is not in Discrete"):
            env.step(action)
    with pytest.raises(driftrl.InputError, match="longer than"):
        to_gymnasium(swapped_bandit(5, 10), 11)
    with pytest.raises(driftrl.InputError, match="noise cannot be set"):
        to_gymnasium(swapped_bandit(5, 10), noise="none")
