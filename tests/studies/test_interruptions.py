"""Real processes, stopped in the middle of a study."""

import os
import random
import signal
import subprocess
import time

import psutil
import pytest
from support.studies import PATIENCE, count_runs, has_ended, started, wait_until, write_study

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")
RUN = "run study.toml --out out --workers 2"


def test_a_study_killed_at_random_moments_exports_the_same(driftrl, folder):
    # The naps set a least duration, so that every kill lands before the end on any machine.
    tuned = {"name": "mine:Fixed:nap=0.1", "tune": {"action": [0, 1]}}
    write_study(folder, envs=["switching"], agents=["q-learning", tuned], seeds=30, tuning_seeds=10)
    assert driftrl("run study.toml --out unbroken").status == 0
    out, moments, counts = folder / "out", random.Random(0), [0]
    for least in (1, 21, 30):
        with started("driftrl", *RUN.split()) as process:
            wait_until(lambda least=least: count_runs(out) >= max(least, counts[-1] + 1))
            time.sleep(moments.uniform(0, 0.25))
        assert process.returncode == -signal.SIGKILL
        counts.append(count_runs(out))
    assert counts[1] < 20 < counts[2] < counts[3] < 80
    assert f"Computed {80 - counts[-1]} runs" in driftrl(RUN).out
    for name in ("out", "unbroken"):
        driftrl(f"export {name} {name}.csv")
    assert (folder / "out.csv").read_text() == (folder / "unbroken.csv").read_text()


@pytest.mark.parametrize(
    "stop",
    [
        lambda process: os.killpg(process.pid, signal.SIGINT),
        lambda process: process.send_signal(signal.SIGINT),
        lambda process: process.kill(),
    ],
    ids=["ctrl-c", "sigint", "sigkill"],
)
def test_a_running_command_holds_the_folder_and_leaves_no_process(stop, driftrl, folder):
    write_study(folder, agents=["uniform", "mine:Stuck"], seeds=1)
    options = {"start_new_session": True, "stderr": subprocess.PIPE}
    with started("driftrl", *RUN.split(), **options) as process:
        wait_until(lambda: (folder / "stuck").exists() and count_runs(folder / "out") == 1)
        second = driftrl(RUN)
        assert second.status == 2
        assert "another command" in second.err
        assert driftrl("export out so-far.csv").status == 0
        children = psutil.Process(process.pid).children(recursive=True)
        assert children
        stop(process)
        assert process.communicate(timeout=PATIENCE)[1] == ""
    wait_until(lambda: all(map(has_ended, children)))
    write_study(folder, seeds=1)
    assert "Computed 0 runs, any tuning included; 1 are reported" in driftrl(RUN).out
