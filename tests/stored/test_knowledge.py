"""A redesigned learner starts from the knowledge in an older file.

`seasoned-1` holds two agents in format 1 that have seen a switch and a cycle, with what the release
that saved them reported of each.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from stored.make import HERE

import driftrl
from driftrl.agents.contract.knowledge import Knowledge
from driftrl.agents.recipes.adaptive import AdaptiveRecipe
from driftrl.io.container import Container
from driftrl.live import saving
from driftrl.live.format_1 import migrated

SEASONED = HERE / "seasoned-1"
REPORTED = json.loads((SEASONED / "insights.json").read_text())
FILE = Container("agent", saving.VERSION)


def assert_knows(found, reported):
    for key in ("steps", "policy", "changes", "uses_context"):
        assert json.loads(json.dumps(found[key])) == reported[key]
    np.testing.assert_allclose(found["reward"], reported["reward"], rtol=1e-5)
    for key, column in reported["outcomes"].items():
        np.testing.assert_allclose(found["outcomes"][key], column, rtol=1e-5)
    for key in ("reward_samples", "transition_samples", "reward_error"):
        np.testing.assert_allclose(found[key], reported[key], rtol=0.1)


@pytest.fixture
def redesigned(monkeypatch):
    monkeypatch.setattr(AdaptiveRecipe, "version", lambda: "another")

    def load(path):
        with pytest.warns(UserWarning, match="another design of adaptive.*knowledge of 4 state"):
            return driftrl.load_agent(path)

    return load


@pytest.mark.parametrize("name", REPORTED)
def test_the_frozen_description_reads_what_the_release_reported(name):
    manifest, reported = migrated(FILE.read(SEASONED / f"{name}.npz")), REPORTED[name]
    known = Knowledge(**manifest["knowledge"])
    known.check(manifest["allowed"])
    np.testing.assert_allclose(-1 + 4 * known.reward, np.ravel(reported["reward"]))
    np.testing.assert_allclose(4 * known.reward_error, np.ravel(reported["reward_error"]))
    np.testing.assert_allclose(known.probability, reported["outcomes"]["probability"])
    for key in ("reward_samples", "transition_samples"):
        np.testing.assert_allclose(getattr(known, key), np.ravel(reported[key]))
    assert known.changes.tolist() == reported["changes"]
    assert (known.visits.sum(), known.clock, known.age.min()) == (*[reported["steps"]] * 2, 1)
    if name == "switched":
        assert (known.policy.tolist(), known.trust) == ([1, 0], pytest.approx(1 - 700 / 800))
        assert manifest["recipe"]["parameters"] == {"without": "probing"}
    assert known.period == (8 if name == "periodic" else 0)


@pytest.mark.parametrize("name", REPORTED)
def test_knowledge_passes_whole_through_a_redesign_and_into_the_next_file(
    name, redesigned, tmp_path
):
    agent = redesigned(SEASONED / f"{name}.npz")
    assert_knows(agent.inspect().to_dict(), REPORTED[name])
    agent.save(tmp_path / "agent.npz")
    before = migrated(FILE.read(SEASONED / f"{name}.npz"))["knowledge"]
    after = FILE.read(tmp_path / "agent.npz").manifest["knowledge"]
    assert before.keys() == after.keys()
    for key in ("visits", "age", "clock", "policy", "period", "changes"):
        np.testing.assert_array_equal(after[key], before[key])
    np.testing.assert_allclose(after["reward_waves"], before["reward_waves"], rtol=1e-5)
    assert driftrl.load_agent(tmp_path / "agent.npz").steps == agent.steps


def test_the_shape_of_the_cycle_survives_a_redesign(redesigned):
    agent = redesigned(SEASONED / "periodic.npz")
    for reported in REPORTED["periodic"]["rewards_round_the_cycle"]:
        # The rewards swing by 1.2 either way.
        np.testing.assert_allclose(agent.inspect().reward, reported, atol=0.1)
        agent.advance(1)


@pytest.mark.filterwarnings("ignore:.*another design")
def test_reordered_filters_make_older_files_start_from_their_knowledge(tmp_path):
    driftrl.load_agent(SEASONED / "switched.npz").save(tmp_path / "format-2.npz")
    package = Path(driftrl.__file__).parent
    shutil.copytree(package, tmp_path / "driftrl", ignore=shutil.ignore_patterns("__pycache__"))
    source = tmp_path / "driftrl/agents/adaptive/filters.py"
    text = source.read_text("utf-8")
    source.write_text(text.replace("5, 4, 3, 2, 1, 0)", "5, 4, 3, 2, 0, 1)"), "utf-8")
    script = (
        "import json, sys, driftrl\n"
        "for path in sys.argv[1:]: print(json.dumps(driftrl.load_agent(path).inspect().to_dict()))"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, SEASONED / "switched.npz", "format-2.npz"],
        cwd=tmp_path,
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert done.stderr.count("starts from the file's knowledge") == 2, done.stderr
    for line in done.stdout.splitlines():
        assert_knows(json.loads(line), REPORTED["switched"])
    assert done.returncode == 0, done.stderr
