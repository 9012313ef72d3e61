"""Jobs on a Dask scheduler. Workers need the same driftrl, and nothing from this machine's disk."""

import importlib
import logging
import time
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
        # A task and not scattered data, so that the scheduler can make it again if a worker dies.
        # Each worker gets one copy, and drops it with its processes when this client leaves.
        self._machine = client.submit(_identity, Machine(inputs), pure=False)

    def run(
        self, jobs: Iterable[Job], idle: Callable[[], None]
    ) -> Generator[tuple[Job, Outcome], None, None]:
        waiting = iter(jobs)
        running: dict[Any, Job] = {}
        while True:
            if self._client.status != "running":
                raise self._lost()
            for job in islice(waiting, _MOST_IN_FLIGHT - len(running)):
                key = f"driftrl-{uuid4().hex}"
                running[self._client.submit(_Task(job), self._machine, key=key)] = job
            if not running:
                return
            finished = [future for future in running if future.done()]
            if not finished:
                time.sleep(_POLL_SECONDS)
            for future in finished:
                job = running.pop(future)
                yield job, self._outcome_of(future, job)
                idle()
            idle()

    def _outcome_of(self, future: Any, job: Job) -> Outcome:
        try:
            return future.result()
        except self._distributed.KilledWorker:
            return dict.fromkeys(job.specs, "every worker that tried it died")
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
        return machine.run(self._job)


def _identity(machine: Machine) -> Machine:
    return machine
