"""Measured traces are other people's data, kept beside the checkout and not in it."""

from pathlib import Path

import pytest

TRACES = Path(__file__).parents[3] / "shared" / "traces"


def measured_trace(name):
    path = TRACES / name
    if not path.exists():
        pytest.skip(f"the measured trace {name} is not in {TRACES}")
    return path
