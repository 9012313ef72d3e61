import sys

import pytest
from support.studies import write_inputs


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """The current folder, with a trace, a model file and a user's modules."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    write_inputs(tmp_path)
    return tmp_path
