import signal
import sys
from types import SimpleNamespace

import pytest

from driftrl.cli.main import main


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
