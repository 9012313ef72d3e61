"""Online reinforcement learning in tabular MDPs that change over time.

The public interface is listed in `driftrl.public`. It is imported on first use, so that commands
which need no compiler start at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from driftrl.public import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name == "gym":
        return import_module("driftrl.gym")
    if not name.startswith("_") or name == "__all__":
        public = import_module("driftrl.public")
        if name == "__all__" or name in public.__all__:
            return getattr(public, name)
    raise AttributeError(f"module 'driftrl' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
