"""The agent `forecast`, which is told the system and nothing of the future."""

import numpy as np
import pytest
from support.paths import use_blocks_of
from support.systems import battery, play, shop

from driftrl import Controller, compare, env_from_system, make_env
from driftrl.core.errors import InputError
from driftrl.evaluation.compare import default_agents
from driftrl.studies.results import load_results
from driftrl.studies.runner import run_study

VALUES = np.random.default_rng(0).poisson(6 + 4 * np.sin(np.arange(300) * np.pi / 6))


def runs(env, agent="forecast", **options):
    options = {"horizon": 300, "seeds": 1, "oracle": False, "trajectories": True} | options
    return compare(env, agent, **options).runs


def actions_on(system, values):
    env = env_from_system(system, {system.outside[0]: values})
    return runs(env)[0].trajectory["action"]


def test_it_is_a_default_only_where_there_is_a_system():
    assert "forecast" in default_agents(make_env("battery"), False)
    assert "forecast" not in default_agents(make_env("riverswim"), False)
    with pytest.raises(InputError, match="system"):
        runs("riverswim")


def test_results_say_what_it_was_told():
    results = compare("battery", ["forecast", "forecast:period=24"], horizon=50, seeds=1)
    assert "forecast was told the system" in str(results)
    assert [run.told.get("period") for run in results.runs] == [None, 24]


@pytest.mark.parametrize("spec", ["battery", "autoscale", "inventory:hold=3", "bitrate"])
def test_runs_ignore_block_size_and_workers(spec, monkeypatch):
    usual = runs(spec, seeds=2, workers=2)
    use_blocks_of(monkeypatch, 7)
    for first, second in zip(usual, runs(spec, seeds=2, workers=1), strict=True):
        assert np.array_equal(first.trajectory, second.trajectory)


@pytest.mark.parametrize("cut", [1, 40, 200])
@pytest.mark.parametrize("system", [battery(), shop()], ids=["signal", "input"])
def test_actions_do_not_depend_on_what_is_yet_to_be_seen(system, cut):
    changed = np.append(VALUES[:cut], 3 * VALUES[cut:][::-1] + 20)
    usual, other = actions_on(system, VALUES), actions_on(system, changed)
    # An input is seen only after the action of its own step.
    blind = cut + len(system.inputs)
    assert np.array_equal(usual[:blind], other[:blind])
    assert not np.array_equal(usual, other)


@pytest.mark.parametrize("system", [battery(), shop()], ids=["signal", "input"])
def test_it_acts_as_a_live_controller_does(system):
    outside = [{system.outside[0]: each} for each in VALUES.tolist()]
    _, live, _ = play(Controller(system), dict.fromkeys(system.state, 0), outside)
    assert np.take(system.actions, actions_on(system, VALUES)).tolist() == live


def test_a_study_stores_what_compare_gives(tmp_path):
    study = {"horizon": 300, "seeds": 2, "envs": ["battery"], "agents": ["forecast"]}
    run_study(study, tmp_path / "out")
    stored = load_results(tmp_path / "out")["battery"]
    direct = compare("battery", "forecast", horizon=300, seeds=2)
    assert [(run.reward, run.told) for run in stored.runs] == [
        (run.reward, run.told) for run in direct.runs
    ]
    assert stored.notes == direct.notes
