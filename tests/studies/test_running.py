"""What a study computes: grids, tuning, failures and trajectories."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from support.studies import AGENTS, SMALL, query, write_study

from driftrl import compare
from driftrl.core.errors import InputError
from driftrl.studies.results import load_results
from driftrl.studies.runner import run_study

TOLD = """
from mine import Fixed
class Told(Fixed):
    def __init__(self, horizon, changes, variation_r, diameter):
        super().__init__()
"""


@pytest.mark.parametrize("env", ["switching", "cell-sleep:trace=load.csv", "model.csv"])
def test_stored_results_equal_those_of_compare(env, folder, monkeypatch):
    (folder / "told.py").write_text(TOLD)
    agents, options = ["q-learning", "uniform", "told:Told"], {"trajectories": True}
    run_study(SMALL | options | {"envs": [env], "agents": agents}, "out")
    stored = load_results("out")[env]
    monkeypatch.syspath_prepend(folder)
    direct = compare(env, agents, horizon=200, seeds=2, **options)
    pd.testing.assert_frame_equal(
        *(
            each.to_frame().sort_values(["agent", "seed"], ignore_index=True)
            for each in (stored, direct)
        ),
        check_exact=True,
    )
    assert (stored.notes, stored.variation) == (direct.notes, direct.variation)
    for agent in agents:
        for mine, theirs in zip(stored[agent].runs, direct[agent].runs, strict=True):
            assert mine.told == theirs.told
            assert np.array_equal(mine.regret_curve, theirs.regret_curve)
            assert np.array_equal(mine.trajectory, theirs.trajectory)
            assert len(mine.trajectory) == 200


def test_trajectories_are_stored_only_on_request():
    assert run_study(SMALL, "out")["riverswim"].runs[0].trajectory is None


def test_trajectories_are_read_only_when_asked_for():
    study = SMALL | {"horizon": 500_000, "seeds": 4, "oracle": False, "trajectories": True}
    run_study(study, "out")
    tracemalloc.start()
    runs = load_results("out")["riverswim"].runs
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < runs[0].trajectory.nbytes


@pytest.mark.parametrize("out", ["", "--out out"])
def test_a_bug_in_a_users_agent_is_placed_and_its_prints_stay_out(out, driftrl):
    ran = driftrl(f"compare riverswim --agent mine:Fragile:how=raise --seeds 1 --json {out}")
    assert (ran.status, ran.out) == (1, "")
    line = AGENTS.splitlines().index('            raise RuntimeError("broken \\udcff")') + 1
    assert f"(mine.py, line {line})" in ran.err
    assert "Traceback" not in ran.err


def test_one_folder_keeps_comparisons_on_two_environments(driftrl):
    for env in ("switching", "riverswim"):
        assert driftrl(f"compare {env} --agent uniform --horizon 9 --out out").status == 0
    assert load_results("out", "switching")["switching"].horizon == 9


def test_an_agents_standard_input_is_not_the_pipe_that_a_thread_waits_on(folder):
    (folder / "habits.py").write_text(
        "import os\nACTION = int(os.path.samestat(os.fstat(0), os.stat(os.devnull)))"
    )
    results = run_study(SMALL | {"envs": ["model.csv"], "agents": ["mine:Fixed"]}, "out", workers=1)
    assert results["model.csv"]["mine:Fixed"].reward == 150


def test_a_crash_is_not_called_a_mistake_in_the_input(driftrl):
    ran = driftrl(
        "compare riverswim --agent mine:Fragile:how=crash --horizon 9 --seeds 1 --out out"
    )
    assert ran.status == 1


def test_grids_horizons_and_experiments_multiply_out():
    grid = {"name": "q-learning", "label": "Q", "grid": {"epsilon": [0.1, 0.2]}}
    experiments = [{"horizon": [100, 200]}, {"title": "More", "more_agents": [grid]}]
    reports = []
    results = run_study(
        SMALL | {"experiments": experiments}, "out", progress=lambda *both: reports.append(both)
    )
    rows = results.to_frame()[["experiment", "horizon", "agent"]].drop_duplicates()
    assert rows.to_numpy().tolist() == [
        ["1", 100, "uniform"],
        ["1", 200, "uniform"],
        ["More", 200, "uniform"],
        ["More", 200, "Q:epsilon=0.1"],
        ["More", 200, "Q:epsilon=0.2"],
    ]
    assert results.computed == 8
    assert sum(done for done, _ in reports) == reports[-1][1] == 1400
    assert results["riverswim", 100].horizon == 100
    for ambiguous in ("riverswim", ("riverswim", 200)):
        with pytest.raises(InputError, match="riverswim"):
            results[ambiguous]


def test_tuning_picks_the_best_point_on_negative_seeds_alone(folder):
    tuned = {"name": "mine:Fixed", "tune": {"action": [0, 1, 9]}}
    results = run_study(SMALL | {"envs": ["model.csv"], "agents": [tuned]}, "out", workers=1)
    frame = results.to_frame()
    assert list(frame.spec) == ["mine:Fixed:action=1"] * 2
    assert list(frame.reward) == [150, 150]
    assert query(folder / "out", "SELECT seed, count(*) FROM runs GROUP BY seed") == [
        (-3, 3),
        (-2, 3),
        (-1, 3),
        (0, 1),
        (1, 1),
    ]
    assert [each.seed for each in results.failures] == [-3, -2, -1]
    assert "in-sample" in repr(results)


def test_a_command_that_is_stopped_at_once_keeps_finished_tuning():
    study = SMALL | {"agents": [{"name": "q-learning", "tune": {"epsilon": [0.1, 0.5]}}]}
    before = run_study(study, "out").to_frame()

    def interrupt(*_):
        raise KeyboardInterrupt

    more = {"name": "q-learning", "label": "more", "tune": {"epsilon": [0.7]}}
    with pytest.raises(KeyboardInterrupt):
        run_study(study | {"more_agents": [more]}, "out", progress=interrupt)
    pd.testing.assert_frame_equal(load_results("out").to_frame(), before)


def test_failures_are_recorded_and_retried_and_the_rest_go_on(driftrl, folder):
    fragile = {"name": "mine:Fragile", "grid": {"how": ["raise", "exit", "crash"]}}
    write_study(folder, seeds=1, agents=[fragile, "uniform", "mine:Fixed"])
    ran = driftrl("run study.toml --out out")
    assert ran.status == 1
    assert "Traceback" not in ran.err
    results = load_results("out")
    assert [agent.name for agent in results["riverswim"]] == ["uniform", "mine:Fixed"]
    causes = ["broken", "gave up", "status 7"]
    for cause, failure in zip(causes, results.failures, strict=True):
        assert cause in failure.error
        assert cause in ran.err

    (folder / "mended").touch()
    ran = driftrl("run study.toml --out out")
    assert ran.status == 0
    assert "Computed 3 runs, any tuning included; 5 are reported" in ran.out


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"agents": ["uniform", "ucrl9"]}, "ucrl9"),
        ({"agents": ["uniform", "uniform"]}, "twice"),
        ({"agents": [{"name": "q-learning", "tune": {"epsilon": [0.1, 7]}}]}, "epsilon=7"),
        ({"agents": [{"name": "q-learning", "grid": {"epsilon": []}}]}, "grid"),
        ({"agents": ["rule"]}, "rule"),
        ({"agents": ["absent:Agent"]}, "absent"),
        ({"agents": ["mine:Fixed:speed=1"]}, "speed"),
        ({"agents": ["fractions:Fraction"]}, "file of its own"),
        ({"envs": ["riverswim", "absent.csv"]}, "absent.csv"),
        ({"envs": ["cell-sleep:trace=load.csv"], "horizon": 10_000}, "240"),
        ({"envs": ["cell-sleep:trace=load.csv,column=absent"]}, "absent"),
        ({"seeds": [-1]}, "seed"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 20_000_000, "trajectories": True}, "trajectory"),
        ({"seed": 3}, "seeds"),
        ({"metric": "gain_regret"}, "gain_regret = true"),
        ({"metric": "score", "oracle": False}, "needs the oracle"),
    ],
)
def test_a_mistake_is_named_before_anything_is_created(keys, cause, driftrl, folder):
    write_study(folder, **keys)
    ran = driftrl("run study.toml --out out")
    assert (ran.status, ran.out) == (2, "")
    assert cause in ran.err
    assert not (folder / "out").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"horizon = 100,000", "line 1"),
        (b"envs = " + b"[" * 5000, "not valid TOML"),
        (b"horizon = " + b"9" * 5000, "not valid TOML"),
        ("seeds = 2".encode("utf-16"), "UTF-8"),
        (b"", "envs"),
    ],
    ids=["comma", "deep", "long", "utf-16", "empty"],
)
def test_a_file_that_is_no_study_is_refused(content, cause, folder):
    (folder / "study.toml").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        run_study("study.toml", "out")
