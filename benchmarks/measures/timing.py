"""What the measures share."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple


class Verdicts:
    def __init__(self) -> None:
        self.missed = 0

    def at_most(self, what: str, figure: float, target: float) -> None:
        self._show(what, figure, f"at most {target:g}", figure <= target)

    def at_least(self, what: str, figure: float, target: float) -> None:
        self._show(what, figure, f"at least {target:g}", figure >= target)

    def _show(self, what: str, figure: float, target: str, is_met: bool) -> None:
        self.missed += not is_met
        print(f"{what}: {figure:.3g} ({target}){'' if is_met else '  MISSED'}", flush=True)


def best_seconds(
    work: Callable[[], object], repeats: int = 5, clock: Callable[[], float] = time.perf_counter
) -> float:
    """The least time, by default on the wall, after one call that compiles."""
    work()
    times = []
    for _ in range(repeats):
        began = clock()
        work()
        times.append(clock() - began)
    return min(times)


def resident_megabytes() -> float:
    """Current and not peak memory, which compiling would set."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


class Finished(NamedTuple):
    seconds: float
    peak_megabytes: float
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def command(line: str, status: int = 0, **variables: str) -> Finished:
    """Run ``driftrl LINE`` in a process of its own."""
    with tempfile.TemporaryFile("w+") as output:
        began = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "driftrl", *line.split()],
            stdout=output,
            stderr=subprocess.DEVNULL if status else None,
            env=os.environ | variables,
        )
        _, ended, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(ended)
        if process.returncode != status:
            raise RuntimeError(f"driftrl {line} ended with status {process.returncode}")
        output.seek(0)
        return Finished(seconds, usage.ru_maxrss / 1024, output.read())
