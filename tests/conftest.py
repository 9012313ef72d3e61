import os
import signal
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.twins import TWINS

from driftrl.cli.main import main

TRACES = Path(__file__).parents[1] / "benchmarks" / "traces"
# The tests already keep every core busy, so none is spare for compiling or for linear algebra.
os.environ.setdefault("NUMBA_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Containers often set this, and each process that a test starts would parse its imports anew.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def pytest_collection_modifyitems(items):
    """The longest test starts first, so that the others run beside it."""
    items.sort(key=lambda item: item.path.name != "test_install.py")


@pytest.fixture
def driftrl(monkeypatch, capsys, tmp_path):
    """Run a command in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)
    handler = signal.getsignal(signal.SIGINT)

    def run(command):
        monkeypatch.setattr(sys, "argv", ["driftrl", *command.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(status=stop.value.code, out=out, err=err)

    yield run
    signal.signal(signal.SIGINT, handler)


@pytest.fixture(scope="session", params=["twin", "measured"])
def trace_file(request, tmp_path_factory):
    """A trace by name. Measured ones are other people's data, which a plain clone lacks."""
    folder = TRACES if request.param == "measured" else tmp_path_factory.mktemp("twins")

    def find(name):
        if not (path := folder / name).exists():
            if folder == TRACES:
                pytest.skip(f"the measured trace {name} is not in benchmarks/traces")
            path.parent.mkdir(exist_ok=True)
            TWINS[name](path)
        return path

    return find
