import csv
import subprocess
import sys

import duckdb
import pandas as pd
import pytest
from support.studies import MODEL, SMALL, write_study

from driftrl.studies.results import load_results
from driftrl.studies.runner import run_study

LABELS = ["=1+1", "-x", "@a", " +b", '<b>"é",\n']


def rows_of(file):
    with open(file, encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


def test_labels_stay_text_and_numbers_stay_exact(driftrl, folder):
    (folder / "model.csv").write_text(MODEL.replace(",0.", ",-0."))
    agents = [{"name": "uniform", "label": label} for label in LABELS]
    frame = run_study(
        SMALL | {"envs": ["model.csv"], "agents": agents, "seeds": 1}, "out"
    ).to_frame()
    assert [driftrl(f"export out t.{kind}").status for kind in ("csv", "parquet")] == [0, 0]
    rows = rows_of("t.csv")
    assert [row["agent"] for row in rows] == [*("'" + each for each in LABELS[:-1]), LABELS[-1]]
    assert [float(row["reward"]) for row in rows] == list(frame.reward)
    assert all(frame.reward < 0)
    read = duckdb.connect().read_parquet("t.parquet").df()
    pd.testing.assert_frame_equal(read.astype(frame.dtypes), frame, check_exact=True)


def test_reading_results_loads_no_compiler():
    code = "import sys, driftrl.studies.export, driftrl.report.page; exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("others", [[], ["uniform"]])
def test_failed_runs_are_rows_with_an_error_and_no_figures(others, driftrl, folder):
    write_study(folder, agents=["mine:Fragile:how=raise", *others], seeds=1)
    assert driftrl("run study.toml --out out").status == 1
    assert "failed" in driftrl("export out t.csv").out
    *good, bad = rows_of("t.csv")
    assert [row["error"] for row in good] == [""] * len(others)
    assert (bad["agent"], bad["seed"], bad["reward"]) == ("mine:Fragile:how=raise", "0", "")
    assert "broken" in bad["error"]
    driftrl("export out t.parquet")
    query = "SELECT count(reward), count(error) FROM 't.parquet'"
    assert duckdb.connect().sql(query).fetchall() == [(len(others), 1)]


def test_a_study_with_no_reported_runs_exports_its_columns(driftrl, folder):
    tuned = {"name": "mine:Fragile", "tune": {"how": ["raise"]}}
    write_study(folder, agents=[tuned], tuning_seeds=1)
    assert driftrl("run study.toml --out out").status == 1
    assert load_results("out").missing == 2
    assert [driftrl(f"export out t.{kind}").status for kind in ("csv", "parquet")] == [0, 0]
    columns = list(pd.read_csv("t.csv"))
    assert {"env", "agent", "seed", "reward", "regret", "score"} < set(columns)
    assert duckdb.connect().read_parquet("t.parquet").columns == columns


@pytest.mark.parametrize(
    ("name", "cause"), [("model.csv", "an input"), ("t.xlsx", ".parquet"), ("no/t.csv", "no/t.csv")]
)
def test_a_bad_destination_is_refused(name, cause, driftrl, folder):
    run_study(SMALL | {"envs": ["model.csv"]}, "out")
    ran = driftrl(f"export out {name}")
    assert ran.status == 2
    assert cause in ran.err
    assert (folder / "model.csv").read_text() == MODEL


@pytest.mark.parametrize("name", ["runs.csv", "runs.parquet"])
def test_only_an_untouched_export_is_replaced_unless_asked(name, driftrl, folder):
    file, command = folder / name, f"export out {name}"
    run_study(SMALL, "out")
    for theirs in (lambda: b"my own table", lambda: file.read_bytes() + b"my remark"):
        file.write_bytes(content := theirs())
        ran = driftrl(command)
        assert (ran.status, file.read_bytes()) == (2, content)
        assert "--overwrite" in ran.err
        assert driftrl(f"{command} --overwrite").status == 0
    run_study(SMALL | {"seeds": 5}, "out")
    assert driftrl(command).status == 0
    assert len(duckdb.connect().sql(f"FROM '{name}'")) == 5
