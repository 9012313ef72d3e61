"""Jobs on this machine: built-in agents on threads, users' code in processes of its own.

A process lets Python agents use several cores, loads their source afresh, and can crash without
taking the study with it.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from queue import Empty, SimpleQueue
from typing import IO, Any

from driftrl.evaluation.threads import in_threads
from driftrl.studies.inputs import Inputs
from driftrl.studies.jobs import Job, Outcome, Workshop


def run_locally(
    jobs: Iterable[Job],
    inputs: Inputs,
    workers: int,
    tick: Callable[[Job, int], None],
    idle: Callable[[], None],
) -> Iterator[tuple[Job, Outcome]]:
    workshop, children = Workshop(inputs), []
    free: SimpleQueue[_Child] = SimpleQueue()

    def work(job: Job, stop_if_abandoned: Callable[[], None]) -> Outcome:
        def on_steps(steps: int) -> None:
            stop_if_abandoned()
            if steps:
                tick(job, steps)

        if not job.has_users_code:
            return workshop.run(job, on_steps)
        try:
            child = free.get_nowait()
        except Empty:
            children.append(child := _Child())
        try:
            outcome = child.run(job, inputs)
        except (EOFError, OSError, pickle.UnpicklingError):
            return dict.fromkeys(job.specs, f"its process ended with status {child.close()}")
        free.put(child)
        return outcome

    try:
        yield from in_threads(work, jobs, workers, idle)
    finally:
        for child in children:
            child.close()


class _Child:
    """Not multiprocessing, which reruns an unguarded script and outlives a killed parent."""

    def __init__(self) -> None:
        start = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import serve; serve()"
        command = [sys.executable, "-c", start, *sys.path]
        self._process: Any = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._has_inputs = False

    def run(self, job: Job, inputs: Inputs) -> Outcome:
        if not self._has_inputs:
            _send(inputs, self._process.stdin)
            self._has_inputs = True
        _send(job, self._process.stdin)
        return pickle.load(self._process.stdout)

    def close(self) -> int:
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        status = self._process.wait()
        self._process.stdout.close()
        return status


def serve() -> None:
    """The child's side. It ends as soon as its input does, even in the middle of a job."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # What a user's agent prints must not get into the replies.
    os.dup2(2, 1)
    messages: SimpleQueue[Any] = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                messages.put(pickle.load(requests))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    workshop = Workshop(messages.get())
    while True:
        outcome = workshop.run(messages.get())
        sys.stdout.flush()
        _send(outcome, replies)


def _send(message: Any, stream: IO[bytes]) -> None:
    pickle.dump(message, stream)
    stream.flush()
