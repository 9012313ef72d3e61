"""Files in every released format open whole. A failure here calls for a migration."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
from stored.make import HERE, HORIZON, STUDY, new_agent

import driftrl
from driftrl.agents.recipes.registry import RECIPES
from driftrl.live import saving
from driftrl.studies import store

AGENT_FILES = sorted(HERE.glob("agents-*/*.npz"))


def assert_same_layout(loaded, fresh):
    """Compiled code takes all this on trust. Only lengths may differ: they grow with experience."""
    assert type(loaded) is type(fresh)
    if isinstance(fresh, tuple):
        for parts in zip(loaded, fresh, strict=True):
            assert_same_layout(*parts)
    elif isinstance(fresh, np.ndarray):
        assert (loaded.dtype, loaded.shape[1:]) == (fresh.dtype, fresh.shape[1:])
        assert len(loaded) >= len(fresh)


def test_todays_formats_have_samples():
    names = {file.stem for file in HERE.glob(f"agents-{saving.VERSION}/*.npz")}
    assert names >= RECIPES.keys()
    assert (HERE / f"store-{store.VERSION}").is_dir()


@pytest.mark.parametrize("file", AGENT_FILES, ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_an_agent_file_opens_and_goes_on(file):
    agent = driftrl.load_agent(file)
    assert_same_layout(agent._learner, new_agent(agent.name)._learner)
    policies = json.loads((file.parent / "policies.json").read_text())
    assert agent.policy.tolist() == policies[agent.name]
    agent.observe(0, agent.act(0), 0.5, 1)
    assert agent.steps == HORIZON + 1


@pytest.mark.parametrize("sample", sorted(HERE.glob("store-*")), ids=lambda sample: sample.name)
def test_a_store_opens_and_takes_more_runs(sample, tmp_path):
    folder = shutil.copytree(sample, tmp_path / "results")
    results = driftrl.load_results(folder)
    expected = pd.read_csv(sample / "runs.csv", dtype=results.to_frame().dtypes.to_dict())
    pd.testing.assert_frame_equal(results.to_frame(), expected)
    for run in results.compared[0].results.runs:
        assert run.trajectory["reward"].sum() == run.realised_reward
        assert run.regret_curve[-1] == pytest.approx(run.regret)
    assert "q-learning (tuned)" in driftrl.write_report(folder).read_text("utf-8")
    assert len(driftrl.run_study(STUDY | {"seeds": 3}, folder).to_frame()) == 6
