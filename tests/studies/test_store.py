"""Whatever state the folder is in, nothing is lost and the message says why."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest
from support.pages import ROOT, code_of
from support.studies import SMALL, count_runs, query, started, write_study

from driftrl.report.outputs import Outputs
from driftrl.studies.results import load_results
from driftrl.studies.runner import run_study
from driftrl.studies.store import open_store

RUN, EXPORT = "run study.toml --out out", "export out table.csv"


def test_other_files_in_the_folder_are_left_alone(folder):
    (folder / "report.html").write_text("mine")
    before = {file: file.read_bytes() for file in folder.iterdir()}
    run_study(SMALL, folder)
    for _ in range(2):
        with open_store(folder) as store:
            Outputs(store, overwrite=False).write("report.html", b"ours")
    assert (folder / "report-2.html").read_text() == "ours"
    assert not (folder / "report-3.html").exists()
    assert {file: file.read_bytes() for file in before} == before


def foreign_database(file):
    with closing(sqlite3.connect(file)) as database:
        database.executescript("CREATE TABLE runs (x); INSERT INTO runs VALUES (1)")


def newer(file):
    run_study(SMALL, file.parent)
    query(file.parent, "PRAGMA user_version = 99")


def truncated(file):
    run_study(SMALL, file.parent)
    file.write_bytes(file.read_bytes()[:5000])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (foreign_database, "not a driftrl result store"),
        (lambda file: file.write_text("my notes"), "not a driftrl result store"),
        (newer, "newer driftrl"),
        (truncated, "damaged"),
    ],
)
def test_a_store_that_cannot_be_used_is_left_as_it_is(make, cause, driftrl, folder):
    write_study(folder)
    (folder / "out").mkdir()
    make(file := folder / "out/results.sqlite")
    before = file.read_bytes()
    for ran in map(driftrl, (RUN, EXPORT)):
        assert ran.status == 2
        assert cause in ran.err
    assert file.read_bytes() == before


def test_an_empty_store_has_nothing_to_export_and_can_be_filled(driftrl, folder):
    write_study(folder)
    assert "holds no results" in driftrl(EXPORT).err
    (folder / "out").mkdir()
    (folder / "out/results.sqlite").touch()
    assert "holds no study yet" in driftrl(EXPORT).err
    assert [driftrl(command).status for command in (RUN, EXPORT)] == [0, 0]


def test_a_read_only_store_is_exported_and_not_added_to(driftrl, folder):
    run_study(SMALL, "out")
    file = folder / "out/results.sqlite"
    # Permissions do not bind root. SQLite never writes a file whose "write version" exceeds 2.
    content = bytearray(file.read_bytes())
    content[18] = 3
    file.write_bytes(content)
    write_study(folder, seeds=3)
    ran = driftrl(RUN)
    assert ran.status == 1
    assert "readonly" in ran.err
    assert driftrl(EXPORT).status == 0
    assert file.read_bytes() == content


def test_two_studies_share_a_folder_and_its_runs(driftrl, folder):
    first = write_study(folder).rename("first.toml")
    run_study(first, "out")
    assert run_study(write_study(folder, seeds=3), "out").computed == 1
    assert "also holds the studies 'first'" in driftrl(EXPORT).out
    assert len(load_results("out", "first").to_frame()) == 2


def test_two_untitled_studies_can_both_be_read():
    studies = [SMALL, SMALL | {"agents": ["q-learning"]}, SMALL | {"horizon": 50}]
    made = [run_study(study, "out") for study in studies]
    assert [each.manifest.name for each in made] == ["study", "study-2", "study-3"]
    for each in made:
        read = load_results("out", each.manifest.name)
        pd.testing.assert_frame_equal(read.to_frame(), each.to_frame())
    # Repeating or extending one of them adds no name.
    assert run_study(studies[2], "out").manifest.name == "study-3"
    assert run_study(studies[1] | {"seeds": 3}, "out").manifest.name == "study-2"


def test_two_comparisons_on_one_environment_can_both_be_read(driftrl):
    for agent in ("uniform", "q-learning"):
        ran = driftrl(f"compare riverswim --agent {agent} --horizon 9 --seeds 1 --out out")
    assert "This is 'riverswim-2'" in ran.out
    frames = (load_results("out", name).to_frame() for name in ("riverswim", "riverswim-2"))
    assert [list(frame.agent) for frame in frames] == [["uniform"], ["q-learning"]]


def test_an_edited_file_keeps_its_name_and_another_file_does_not_take_it(folder):
    (folder / "other").mkdir()
    steps = [(folder, 10, "study"), (folder / "other", 20, "study-2"), (folder, 30, "study")]
    for place, horizon, name in steps:
        assert run_study(write_study(place, horizon=horizon), "out").manifest.name == name
    assert load_results("out", "study-2")["riverswim"].horizon == 20


@pytest.mark.skipif(sys.platform != "linux", reason="needs GNU tools")
def test_the_slurm_script_resumes_and_keeps_the_open_store_off_the_shared_disk(folder):
    page = next(ROOT.glob("docs/**/studies.md"))
    script = code_of(page, "sh").partition("#!/bin/bash")[2]
    # The study runs here, with no scheduler, and the script's --out is noted.
    stand_ins = f"""
    dask() {{ :; }}; srun() {{ :; }}; sleep() {{ :; }}
    python() {{ {sys.executable} "$@"; }}
    driftrl() {{ echo "$4" > used; python -m driftrl run study.toml --out "$4"; }}
    """
    run_study(SMALL, "results")
    write_study(folder, seeds=3)
    (folder / "node").mkdir()
    variables = os.environ | {"TMPDIR": str(folder / "node")}
    printed = subprocess.check_output(["bash", "-c", stand_ins + script], env=variables, text=True)
    assert "Computed 1 runs" in printed
    assert (folder / "used").read_text().startswith(str(folder / "node"))
    assert len(load_results("results").to_frame()) == 3


def test_a_full_disk_keeps_what_was_stored(folder):
    resource = pytest.importorskip("resource")
    before = run_study(SMALL, "out").to_frame()
    room = (folder / "out/results.sqlite").stat().st_size + 20_000
    study = write_study(folder, seeds=200)

    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    with started("driftrl", *RUN.split(), preexec_fn=fill_disk, stderr=subprocess.PIPE) as process:
        message = process.communicate()[1]
    assert process.returncode == 1
    assert "disk" in message
    assert "Traceback" not in message
    assert query(folder / "out", "PRAGMA integrity_check") == [("ok",)]
    pd.testing.assert_frame_equal(load_results("out").to_frame()[:2], before)
    kept = count_runs(folder / "out")
    assert run_study(study, "out").computed == 200 - kept > 0
