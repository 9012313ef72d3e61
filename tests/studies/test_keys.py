"""Nothing is computed twice, and no result is shown for inputs other than its own."""

import sys

import pytest
from support.studies import SMALL, write_inputs, write_study

from driftrl.studies import inputs
from driftrl.studies.results import load_results
from driftrl.studies.runner import run_study

MINE = SMALL | {"envs": ["model.csv"], "agents": ["mine:Fixed"], "seeds": 1}


def rewards(results):
    return list(results.to_frame().reward)


def replace(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def test_an_edited_study_computes_only_what_is_new():
    edits = [
        ({}, 2, 2),
        ({}, 0, 2),
        ({"seeds": 3}, 1, 3),
        ({"agents": ["q-learning", {"name": "uniform", "label": "chance"}]}, 2, 4),
        ({"horizon": 100}, 2, 2),
        ({"envs": ["riverswim:n_states=4"]}, 2, 2),
        ({"seeds": [1], "title": "New"}, 0, 1),
    ]
    for edit, computed, shown in edits:
        assert run_study(SMALL | edit, "out").computed == computed
        assert len(load_results("out").to_frame()) == shown


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("load.csv", "9", "1"),
        ("model.csv", "0.25", "0.35"),
        ("mine.py", "return self.action", "return 1"),
        ("habits.py", "0", "1"),
    ],
)
def test_editing_an_input_recomputes_what_rests_on_it(name, old, new, folder):
    envs = ["model.csv", "cell-sleep:trace=load.csv"]
    study = MINE | {"envs": envs, "more_agents": ["uniform"]}
    before = run_study(study, "out", workers=1)
    replace(folder / name, old, new)
    assert f"{name} has changed" in repr(load_results("out"))
    after = run_study(study, "out", workers=1)
    assert (after.computed, after.notes) == (2, [])
    assert sum(a != b for a, b in zip(rewards(before), rewards(after), strict=True)) == 2


def test_files_edited_during_a_study_do_not_reach_its_runs(folder):
    def edit(*_):
        replace(folder / "habits.py", "0", "1")
        replace(folder / "model.csv", "0.25", "0.5")

    study = MINE | {"agents": ["uniform", "mine:Fixed"]}
    results = run_study(study, "out", workers=1, progress=edit)
    assert results["model.csv"]["mine:Fixed"].reward == 50


def test_a_study_uses_the_modules_beside_it_and_may_be_moved(folder):
    before = sys.modules.get("mine")
    for name, action, reward, computed in [("a", 1, 150, 1), ("b", 0, 50, 1), ("c", 1, 150, 0)]:
        write_inputs(folder / name, action)
        results = run_study(write_study(folder / name, **MINE), "out")
        assert (rewards(results), results.computed) == ([reward], computed)
    assert sys.modules.get("mine") is before


def test_relative_and_late_imports_in_a_package_are_keyed(folder):
    (folder / "lab/agents").mkdir(parents=True)
    (folder / "lab/agents/__init__.py").write_text("from .late import Late")
    (folder / "lab/agents/late.py").write_text(
        "from mine import Fixed\nclass Late(Fixed):\n    def act(self, state):\n"
        "        from .. import choice\n        return choice.ACTION\n"
    )
    for action, reward in [(0, 50), (1, 150)]:
        (folder / "lab/choice.py").write_text(f"ACTION = {action}")
        assert rewards(run_study(MINE | {"agents": ["lab.agents:Late"]}, "out")) == [reward]


def test_another_version_of_the_package_is_noted_and_recomputes(monkeypatch):
    run_study(SMALL, "out")
    with monkeypatch.context() as patch:
        patch.setattr(inputs, "source_digest", lambda: "edited")
        inputs.engine_digest.cache_clear()
        try:
            assert "another version" in repr(load_results("out"))
            results = run_study(SMALL | {"more_agents": ["mine:Fixed"]}, "out", workers=1)
        finally:
            inputs.engine_digest.cache_clear()
    assert len(results["riverswim"].runs) == 2
    assert results.computed == 4
    # The process for the user's agent loaded the real source, which is not what was keyed.
    assert ["another driftrl" in each.error for each in results.failures] == [True, True]
