import json
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from driftrl import ConvergenceError, InputError, compare, load_results
from driftrl.agents.recipes.registry import RECIPES
from driftrl.envs.registry import FAMILIES
from driftrl.evaluation.compare import CALIBRATED_VB_UCRL

SHORT = "--horizon 3e2 --seeds 2"
HEADER = "state,action,next_state,probability,reward"


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_json_holds_the_librarys_figures_in_the_order_asked(driftrl):
    agents = ["uniform", "vb-ucrl", "hindsight-fixed", "sw-ucrl", "rule"]
    asked = " ".join(f"--agent {agent}" for agent in agents)
    ran = driftrl(f"compare cell-sleep {asked} {SHORT} --json --gain-regret --out new/deep")
    assert (ran.status, ran.err) == (0, "")
    printed = strict_json(ran.out)
    expected = compare("cell-sleep", agents, horizon=300, seeds=2, gain_regret=True)
    assert (printed["optimal"], printed["uniform"]) == (expected.optimal, expected.uniform)
    for entry, agent in zip(printed["agents"], expected, strict=True):
        assert (entry["name"], len(entry["told"])) == (agent.name, 2)
        for metric in ("reward", "regret", "gain_regret", "score"):
            found = agent.estimate(metric)
            assert [entry[metric], *entry[f"{metric}_interval"]] == [found.mean, *found.interval]
    assert load_results("new/deep")["cell-sleep"].to_dict()["optimal"] == expected.optimal
    assert "hindsight-fixed" in Path("new/deep/report.html").read_text("utf-8")


def test_out_changes_nothing_that_is_printed(driftrl):
    Path("load,1.csv").write_text('hour,"load,MW"\n0,5\n1,7\n2,6\n')
    command = "compare cell-sleep:hold=50 --trace load,1.csv --column load,MW --seeds 2"
    command += " --agent rule --agent uniform"
    plain, stored = driftrl(command), driftrl(f"{command} --out new")
    assert (plain.status, stored.status) == (0, 0)
    assert stored.out.splitlines()[:-1] == plain.out.splitlines()
    assert "report.html" in stored.out.splitlines()[-1]


@pytest.mark.parametrize(("error", "status"), [(InputError, 2), (ConvergenceError, 1)])
def test_out_keeps_the_status_of_a_run_that_fails(driftrl, monkeypatch, error, status):
    def give_up(*_):
        raise error("gave up")

    monkeypatch.setattr("driftrl.evaluation.trial.Trials.run", give_up)
    for out in ("", "--out new"):
        ran = driftrl(f"compare --agent uniform {SHORT} {out}")
        assert (ran.status, ran.out) == (status, "")
        assert "gave up" in ran.err


def test_a_piped_table_has_each_row_whole_and_then_the_notes(driftrl):
    out = driftrl(f"compare {SHORT}").out
    expected = compare(horizon=300, seeds=2)
    lines = [line.split() for line in out.splitlines()]
    places = [lines.index(" ".join(row).split()) for row in expected.ranked_rows()]
    assert places == sorted(places)
    assert CALIBRATED_VB_UCRL in out
    assert out.endswith("\n".join(expected.notes) + "\n")


@pytest.mark.parametrize("columns", [30, 80])
def test_a_narrow_terminal_folds_names_and_keeps_figures(driftrl, monkeypatch, columns):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    monkeypatch.setenv("COLUMNS", str(columns))
    monkeypatch.setenv("TERM", "dumb")
    out = driftrl(f"compare drift --agent {CALIBRATED_VB_UCRL} {SHORT}").out
    name, *cells = compare("drift", CALIBRATED_VB_UCRL, horizon=300, seeds=2).ranked_rows()[1]
    assert all(cell in out for cell in cells)
    assert name in "".join(line.split(" ")[0] for line in out.splitlines())
    assert max(map(len, out.splitlines())) <= 80


@pytest.mark.parametrize("column", ["load", "2"])
def test_a_trace_sets_the_horizon(driftrl, column):
    Path("a,b.csv").write_text("users,load\n5,0\n6,0\n7,0\n")
    ran = driftrl(f"compare cell-sleep --trace a,b.csv --column {column} --agent rule --json")
    printed = strict_json(ran.out)
    assert (printed["horizon"], printed["optimal"]) == (90, pytest.approx(90))


def test_no_oracle_reports_rewards_only(driftrl):
    out = driftrl(f"compare --agent uniform {SHORT} --no-oracle").out
    assert ["agent", "reward"] in [line.split() for line in out.splitlines()]


def test_solve_shows_names_as_text(driftrl):
    rows = ["[red]a,[/b],[red]a,0.8,3", "[red]a,[/b],b\x1b[2J,0.2,3", "[red]a,:smile:,b\x1b[2J,1,5"]
    rows += ["b\x1b[2J,[/b],b\x1b[2J,1,-5", "b\x1b[2J,:smile:,[red]a,0.4,2"]
    Path("m.csv").write_text("\n".join([HEADER, *rows, "b\x1b[2J,:smile:,b\x1b[2J,0.6,2"]))
    answer = strict_json(driftrl("solve m.csv --json").out)
    assert answer["gain"] == pytest.approx([20 / 7] * 2)
    assert answer["bias"][0] - answer["bias"][1] == pytest.approx(15 / 7)
    assert (answer["policy"], answer["diameter"]) == ([1, 1], pytest.approx(2.5))
    out = driftrl("solve m.csv").out
    assert "gain 2.857142857" in out
    shown = [line.split()[:2] for line in out.splitlines()[-2:]]
    assert shown == [["[red]a", ":smile:"], [r"b\x1b[2J", ":smile:"]]


def test_solve_takes_a_step_and_shows_gains_that_differ(driftrl):
    Path("m.csv").write_text(f"{HEADER},from_step\n0,0,0,1,1,0\n1,0,1,1,2,0\n1,0,1,1,7,50\n")
    before, after = (strict_json(driftrl(f"solve m.csv --json --step {n}").out) for n in (49, 50))
    assert [*before["gain"], *after["gain"]] == pytest.approx([1, 2, 1, 7])
    assert after["diameter"] is None
    out = driftrl("solve m.csv --step 50").out
    assert "step 50" in out
    assert "gain 1 to 7, by start state; diameter infinite" in out


def test_a_large_solution_is_abridged_except_in_json(driftrl):
    assert "240 states are left out" in driftrl("solve riverswim:n_states=300").out
    answer = strict_json(driftrl("solve riverswim:n_states=300 --json").out)
    assert answer["policy"] == [1] * 300
    assert "diameter" not in answer


def test_list_and_version(driftrl):
    out = driftrl("list").out
    for name, settings in (RECIPES | FAMILIES).items():
        assert f"  {name}: {settings.summary()}" in out
    assert "epsilon=0.1" in out
    assert f"must be told: {RECIPES['vb-ucrl'].needs}" in out
    assert driftrl("--version").out == f"driftrl {version('driftrl')}\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("compare drfit --out new", "Did you mean 'drift'"),
        ("compare --agent [/red]", "unknown agent '[/red]'"),
        ("compare --agent sw-ucrl:window=0", "window=0"),
        ("compare --trace bad.csv", "drift takes no trace"),
        ("compare bad.csv --column 1", "bad.csv takes no trace"),
        ("compare cell-sleep --trace absent.csv", "absent.csv"),
        ("compare --horizon 0", "horizon must be at least 1"),
        ("compare --seeds many", "--seeds"),
        ("solve bad.csv", "line 2"),
        ("solve .", "."),
        ("solve drift --step 100000", "raise --horizon"),
        ("solve drift --step -1", "step must be at least 0"),
    ],
)
def test_a_mistake_exits_with_2_and_writes_nothing(driftrl, command, message):
    Path("bad.csv").write_text(f"{HEADER}\n0,0,0,1.5,1\n")
    ran = driftrl(command)
    assert (ran.status, ran.out) == (2, "")
    assert message in ran.err
    assert list(Path().iterdir()) == [Path("bad.csv")]


@pytest.mark.parametrize("out", ["file", "file/below", "x" * 300])
def test_an_unwritable_folder_is_noticed_before_the_run(driftrl, monkeypatch, out):
    monkeypatch.setattr("driftrl.studies.runner.run_study", lambda *_, **__: pytest.fail("ran"))
    Path("file").write_text("kept")
    ran = driftrl(f"compare --out {out}")
    assert ran.status == 2
    assert "cannot write" in ran.err
    assert Path("file").read_text() == "kept"


def test_a_solver_that_gives_up_exits_with_1(driftrl, monkeypatch):
    def give_up(mdp):
        raise ConvergenceError("too slow")

    monkeypatch.setattr("driftrl.mdp.solver.solve", give_up)
    ran = driftrl("solve riverswim")
    assert (ran.status, ran.out, ran.err) == (1, "", "driftrl: too slow\n")
