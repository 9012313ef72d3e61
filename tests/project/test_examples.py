import re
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


@pytest.mark.parametrize("name", ["base_station.py", "solar_home.py"])
def test_a_controller_costs_less_than_its_rule(run, name):
    costs = re.search(r"(\S+) with the controller, (\S+) with the rule", run(name)).groups()
    assert float(costs[0]) < float(costs[1])
