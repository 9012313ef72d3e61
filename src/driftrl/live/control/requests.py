"""The arguments of `decide`, checked together."""

from typing import Any

import numpy as np

from driftrl.core.errors import InputError
from driftrl.live.control import arguments
from driftrl.live.control.mechanics import allowed_now
from driftrl.live.control.units import Request
from driftrl.systems.system import System


def checked_request(
    system: System,
    readings: Any,
    unit: Any = None,
    time: Any = None,
    allowed: Any = None,
    ahead: Any = None,
) -> Request:
    checked = arguments.checked_readings(system, readings, (*system.state, *system.signals))
    mask = allowed_now(system, *checked)
    veto = None if allowed is None else arguments.checked_veto(system, allowed)
    mask = mask if veto is None else mask & veto
    if not np.count_nonzero(mask):
        raise InputError(f"allowed leaves no action at {checked.values}")
    return Request(
        *checked,
        arguments.checked_unit(unit),
        None if time is None else arguments.checked_time(time),
        mask,
        None if veto is None else veto.tolist(),
        None if ahead is None else arguments.checked_ahead(system, ahead),
    )
