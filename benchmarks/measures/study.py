"""The share of a study of 10,000 short runs that goes to anything but simulation and the oracle."""

import sys
import tempfile
import time

from timing import Verdicts

import driftrl
from driftrl.envs.environment import Environment
from driftrl.envs.path import Path
from driftrl.evaluation.oracle import Oracle

STUDY = {
    "horizon": 10_000,
    "envs": ["switching"],
    "agents": ["adaptive", "vb-ucrl", "sw-ucrl:window=1000", "ucrl2", "q-learning"],
}
oracle_seconds, path_seconds = [], []


def timed(method, timings):
    def wrapper(*arguments):
        began = time.thread_time()
        result = method(*arguments)
        timings.append(time.thread_time() - began)
        return result

    return wrapper


with tempfile.TemporaryDirectory() as warm_up, tempfile.TemporaryDirectory() as folder:
    driftrl.run_study(STUDY | {"seeds": 1}, warm_up)
    Oracle._induct = timed(Oracle._induct, oracle_seconds)
    Oracle.follow = timed(Oracle.follow, oracle_seconds)
    Environment.informant = timed(Environment.informant, path_seconds)
    Path.block = timed(Path.block, path_seconds)
    began = time.perf_counter()
    results = driftrl.run_study(STUDY | {"seeds": 2000}, folder, workers=1)
    seconds = time.perf_counter() - began
playing = sum(run.seconds for run in results["switching"].runs)
inside = playing + sum(path_seconds) + sum(oracle_seconds)
print(f"{results.computed:,} runs of {STUDY['horizon']:,} steps take {seconds:.1f} s on one worker")
print(
    f"agents {playing:.1f} s, paths {sum(path_seconds):.1f} s, oracle {sum(oracle_seconds):.1f} s"
)
verdicts = Verdicts()
verdicts.at_most("per cent outside simulation and the oracle", 100 * (1 - inside / seconds), 20)
sys.exit(verdicts.missed)
