"""Jobs on a Dask scheduler. Workers need the same driftrl, and nothing from this machine's disk."""

import importlib
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

from driftrl.core.errors import InputError
from driftrl.studies.inputs import Inputs, engine_digest
from driftrl.studies.jobs import Job, Outcome, Workshop

_CONNECT_SECONDS, _POLL_SECONDS = 10, 0.05
_MOST_IN_FLIGHT = 2000

# A worker's current study: its token, its workshop and the folder of its users' modules.
_current: list[tuple[str, Workshop, TemporaryDirectory[str]]] = []
_setting_up = threading.Lock()


def run_on_cluster(
    jobs: Iterable[Job], inputs: Inputs, address: str, idle: Callable[[], None]
) -> Iterator[tuple[Job, Outcome]]:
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
        # A task and not scattered data, so that the scheduler can make it again if a worker dies.
        token = uuid4().hex
        shared = client.submit(_identity, inputs, key=f"inputs-{token}")
        waiting = iter(jobs)
        running: dict[Any, Job] = {}
        while True:
            batch = list(islice(waiting, _MOST_IN_FLIGHT - len(running)))
            running |= {
                client.submit(_run, _Sealed(job), shared, token, pure=False): job for job in batch
            }
            if not running:
                return
            finished = [future for future in running if future.done()]
            if not finished:
                time.sleep(_POLL_SECONDS)
            for future in finished:
                job = running.pop(future)
                yield job, _outcome_of(future, job, distributed, address)
            idle()


class _Sealed:
    """Dask rebuilds the tuples and dictionaries among a task's arguments, but not an object."""

    def __init__(self, job: Job) -> None:
        self.job = job


def _outcome_of(future: Any, job: Job, distributed: Any, address: str) -> Outcome:
    try:
        return future.result()
    except distributed.KilledWorker:
        return dict.fromkeys(job.specs, "every worker that tried it died")
    except distributed.client.FutureCancelledError:
        raise ConnectionError(f"lost the scheduler at {address}; run again to resume") from None
    except ImportError as error:
        raise InputError(f"a Dask worker lacks driftrl or one of its needs: {error}") from None


def _identity(inputs: Inputs) -> Inputs:
    return inputs


def _run(sealed: _Sealed, inputs: Inputs, token: str) -> Outcome:
    if inputs.engine != engine_digest():
        raise InputError("a Dask worker has another driftrl, NumPy or Numba than this machine")
    with _setting_up:
        if not _current or _current[0][0] != token:
            _current[:] = [(token, Workshop(inputs), _install(inputs.modules))]
        workshop = _current[0][1]
    return workshop.run(sealed.job)


def _install(modules: dict[str, bytes]) -> TemporaryDirectory[str]:
    """Put the users' modules first on the path, in place of any earlier study's."""
    for _, _, earlier in _current:
        sys.path.remove(earlier.name)
    folder = TemporaryDirectory()
    for name, source in modules.items():
        file = Path(folder.name, name)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(source)
    packages = {Path(name).parts[0].removesuffix(".py") for name in modules}
    for loaded in [each for each in sys.modules if each.partition(".")[0] in packages]:
        del sys.modules[loaded]
    sys.path.insert(0, folder.name)
    importlib.invalidate_caches()
    return folder
