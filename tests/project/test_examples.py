import runpy

import pytest
from support.pages import ROOT


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)

    def run(name):
        runpy.run_path(str(ROOT / "examples" / name))
        return capsys.readouterr().out

    return run


def test_the_controller_survives_a_restart(run):
    assert "at step 5,000" in run("live_controller.py")
    assert "at step 10,050" in run("live_controller.py")


def test_the_warm_start_finds_when_to_repair(run):
    assert run("warm_start.py").endswith("when good: run\nwhen worn: repair\n")
