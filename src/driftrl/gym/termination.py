"""When average reward erases an episodic task.

If ending an episode only restarts it, and pays what any other good step pays, then a policy that
dawdles has the same gain as one that hurries. A reward c at termination adds c/(episode length) to
the gain, and so restores the task.
"""

import math
import warnings
from numbers import Real
from typing import Any

from driftrl.core.errors import InputError


class TerminationWarning(UserWarning):
    """Ending episodes does nothing for the average reward, so an agent has no reason to."""


def check_terminal_reward(value: Any) -> float:
    if not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"terminal_reward must be a finite number, not {value!r}")
    return float(value)


def warn_of_idle_termination(name: str, evidence: str, stacklevel: int) -> None:
    warnings.warn(
        f"termination cannot affect the gain of {name}: {evidence}. Set terminal_reward above 0 "
        "to make ending an episode worth while, or below 0 to make it worth avoiding",
        TerminationWarning,
        stacklevel=stacklevel + 1,
    )
