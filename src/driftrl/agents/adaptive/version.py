"""The identity of this design. A stored snapshot is used only by the design that wrote it."""

import hashlib
import pkgutil
from importlib import import_module
from typing import Any

import numpy as np

from driftrl.agents import adaptive
from driftrl.agents.adaptive.tuning import Tuning

# Raise this when an array changes its meaning though every constant and field stays as it was.
REVISION = 1


def version_of(sample: Any) -> str:
    """A digest of every constant in this folder, and of a guarded `sample`'s layout and filters."""
    constants = {
        f"{name}={np.asarray(value).tolist()}"
        for module in pkgutil.walk_packages(adaptive.__path__, f"{adaptive.__name__}.")
        for name, value in vars(import_module(module.name)).items()
        if name.isupper() and isinstance(value, int | float | np.ndarray)
    }
    filters = sample.learner.model.bank.tobytes()
    facts = sorted(constants), Tuning()._asdict(), _layout(sample), filters
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]


def _layout(value: Any) -> Any:
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [_layout(each) for each in value]
    return (value.dtype.descr, value.shape) if isinstance(value, np.ndarray) else None
