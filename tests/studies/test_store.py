"""Whatever state the folder is in, nothing is lost and the message says why."""

import sqlite3
import subprocess
from contextlib import closing

import pandas as pd
import pytest
from support.studies import SMALL, count_runs, query, started, write_study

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
            store.claim("report.html").write_text("ours")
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
