"""A real Dask scheduler with two worker processes, which share no files with the study."""

import json
import pickle
import shutil
import subprocess
from contextlib import ExitStack
from types import SimpleNamespace

import psutil
import pytest
from support.studies import (
    PATIENCE,
    SMALL,
    count_runs,
    has_ended,
    started,
    wait_until,
    write_inputs,
    write_study,
)

from driftrl.studies.digests import library_versions
from driftrl.studies.file import read_study
from driftrl.studies.plan import Plan
from driftrl.studies.results import load_results
from driftrl.studies.runner import run_study

distributed = pytest.importorskip("distributed")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
WORKER = ["--no-nanny", "--nthreads", 1, "--memory-limit", 0, "--local-directory", "."]
WORLD = """
from driftrl import MDP, Environment

def make(seed):
    return Environment(MDP([[[1.0]]], [[seed / 10]]))
"""


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch):
    # Dask then gives a task up at the first death of a worker, and not at the fourth.
    monkeypatch.setenv("DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES", "0")
    elsewhere = tmp_path_factory.mktemp("cluster")
    card = elsewhere / "scheduler.json"
    with ExitStack() as stack:

        def start(*arguments):
            return stack.enter_context(started("dask", *arguments, *LOOPBACK, cwd=elsewhere))

        scheduler = start("scheduler", "--port", 0, "--scheduler-file", card)
        wait_until(lambda: card.exists() and card.read_text().endswith("}"))
        address = json.loads(card.read_text())["address"]
        workers = [start("worker", address, *WORKER) for _ in range(2)]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, PATIENCE)
        yield SimpleNamespace(address=address, scheduler=scheduler, workers=workers)


def test_a_cluster_that_loses_a_worker_exports_the_same(cluster, driftrl, folder, monkeypatch):
    write_inputs(inputs := folder / "inputs")
    tuned = {"name": "q-learning", "tune": {"epsilon": [0.1, 0.5]}}
    envs = ["model.csv", "cell-sleep:trace=load.csv"]
    study = write_study(inputs, envs=envs, agents=[tuned, "mine:Fixed:nap=0.1"], seeds=15)
    run_study(study, "local")
    out = folder / "out"
    victim, survivor = (psutil.Process(worker.pid) for worker in cluster.workers)
    with started("driftrl", "run", study, "--out", out, "--scheduler", cluster.address) as process:
        wait_until(out.exists)
        shutil.rmtree(inputs)
        wait_until(lambda: count_runs(out) > 16 and victim.children())
        orphans = victim.children()
        victim.kill()
        assert count_runs(out) < 72
        assert process.wait(PATIENCE) == 0
    for name in ("out", "local"):
        driftrl(f"export {name} {name}.csv")
    assert (folder / "out.csv").read_text() == (folder / "local.csv").read_text()
    wait_until(lambda: all(map(has_ended, orphans)) and not survivor.children())

    # The same worker takes an edited module, and outlives an agent that crashes.
    write_inputs(inputs, action=1)
    agents = ["mine:Fragile:how=crash", "mine:Fixed"]
    study = write_study(inputs, envs=["model.csv"], agents=agents, seeds=1)
    results = run_study(study, out, scheduler=cluster.address)
    assert results["model.csv"]["mine:Fixed"].reward == 150
    assert [each.error for each in results.failures] == ["its process ended with status 7"]

    # A user's environment travels too, and is made for each seed.
    (inputs / "world.py").write_text(WORLD)
    study = write_study(inputs, envs=["world:make"], seeds=3)
    results = run_study(study, out, scheduler=cluster.address)
    assert list(results.to_frame().reward) == pytest.approx([0, 20, 40])

    monkeypatch.setitem(library_versions(), "SciPy", "0.1")
    with pytest.raises(ValueError, match=r"worker tcp://127.0.0.1:\d+ on .* has SciPy .* with 0.1"):
        run_study(SMALL, out, scheduler=cluster.address)


def test_what_travels_to_a_worker_holds_no_path_of_this_system(folder):
    study = write_study(folder, envs=["model.csv"], agents=["mine:Fixed"])
    assert type(folder).__name__.encode() not in pickle.dumps(Plan(read_study(study)).inputs)


def test_losing_the_scheduler_keeps_the_finished_runs(cluster, folder):
    study = write_study(folder, agents=["mine:Fixed:nap=0.1"], seeds=1000)
    command = ["run", study, "--out", "out", "--scheduler", cluster.address]
    with started("driftrl", *command, stderr=subprocess.PIPE) as process:
        wait_until(lambda: count_runs(folder / "out"))
        cluster.scheduler.kill()
        message = process.communicate(timeout=PATIENCE)[1]
    assert process.returncode == 1
    # Dask logs its own attempts to reconnect first.
    assert message.splitlines()[-1].startswith("driftrl: lost the scheduler")
    results = load_results("out")
    assert results.failures == []
    assert 0 < results.missing < 1000


def test_a_bad_address_is_refused_before_anything_is_created(folder):
    for address in ("", "nonsense://127.0.0.1:1"):
        with pytest.raises(ValueError, match="scheduler"):
            run_study(SMALL, "out", scheduler=address)
    assert not (folder / "out").exists()
