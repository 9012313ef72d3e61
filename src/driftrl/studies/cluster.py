"""Jobs on a Dask scheduler. Workers need the same driftrl, and nothing from this machine's disk."""

import importlib
import logging
import socket
import time
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any
from uuid import uuid4

from driftrl.core.errors import InputError
from driftrl.studies.inputs import Inputs
from driftrl.studies.jobs import Job, Outcome
from driftrl.studies.local import Machine

_CONNECT_SECONDS, _POLL_SECONDS = 10, 0.05
_MOST_IN_FLIGHT = 2000
# Dask gives a task up after a few deaths of workers, whatever killed them. A job is to blame only
# if that happens this often while no job finishes.
_MOST_LOSSES = 3


@contextmanager
def open_cluster(address: str, inputs: Inputs) -> Iterator["Cluster"]:
    if not address.strip():
        raise InputError("the scheduler's address is empty")
    try:
        distributed: Any = importlib.import_module("distributed")
    except ImportError:
        raise InputError(
            "a scheduler needs Dask: install driftrl with its 'cluster' extra"
        ) from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        if not client.nthreads():
            logging.getLogger(__name__).warning("%s has no workers yet; waiting for one.", address)
        yield Cluster(distributed, client, address, inputs)


class Cluster:
    def __init__(self, distributed: Any, client: Any, address: str, inputs: Inputs) -> None:
        self._distributed, self._client, self._address = distributed, client, address
        self._inputs = inputs
        self._machine = self._submit_machine()

    def run(
        self, jobs: Iterable[Job], idle: Callable[[], None]
    ) -> Generator[tuple[Job, Outcome], None, None]:
        waiting = iter(jobs)
        running: dict[Any, Job] = {}
        losses: Counter[int] = Counter()
        while True:
            if self._client.status != "running":
                raise self._lost()
            for job in islice(waiting, _MOST_IN_FLIGHT - len(running)):
                running[self._submit(job)] = job
            if not running:
                return
            finished = [future for future in running if future.done()]
            if not finished:
                time.sleep(_POLL_SECONDS)
            for future in finished:
                job = running.pop(future)
                if (outcome := self._outcome_of(future)) is not None:
                    losses.clear()
                    yield job, outcome
                elif losses[id(job)] + 1 < _MOST_LOSSES:
                    losses[id(job)] += 1
                    running[self._submit(job)] = job
                else:
                    yield job, dict.fromkeys(job.specs, "every worker that tried it died")
                idle()
            idle()

    def _submit_machine(self) -> Any:
        # A task and not scattered data, so that the scheduler can make it again if a worker dies.
        # Each worker gets one copy, and drops it with its processes when this client leaves.
        return self._client.submit(_identity, Machine(self._inputs), pure=False)

    def _submit(self, job: Job) -> Any:
        if self._machine.status == "error":
            self._machine = self._submit_machine()
        return self._client.submit(_Task(job), self._machine, key=f"driftrl-{uuid4().hex}")

    def _outcome_of(self, future: Any) -> Outcome | None:
        """None if it was lost with its workers."""
        try:
            return future.result()
        except self._distributed.KilledWorker:
            return None
        except (self._distributed.client.FutureCancelledError, OSError):
            raise self._lost() from None
        except ImportError as error:
            raise InputError(f"the cluster lacks driftrl or one of its needs: {error}") from None

    def _lost(self) -> ConnectionError:
        return ConnectionError(f"lost the scheduler at {self._address}; run again to resume")


class _Task:
    """Dask rebuilds the tuples and dictionaries among a task's arguments, but not an object."""

    def __init__(self, job: Job) -> None:
        self._job = job

    def __call__(self, machine: Machine) -> Outcome:
        address = importlib.import_module("distributed").get_worker().address
        machine.inputs.check_engine(f"the worker {address} on {socket.gethostname()}")
        return machine.run(self._job)


def _identity(machine: Machine) -> Machine:
    return machine
