"""The rule that runs a system today: a plain function from readings to an action."""

from collections.abc import Callable, Mapping
from typing import Any

from driftrl.core.errors import InputError
from driftrl.systems.calls import Call
from driftrl.systems.system import System


class Rule:
    def __init__(self, system: System, function: Callable[..., Any]) -> None:
        self.call = Call("rule", function, (*system.state, *system.outside))
        self._actions = system.action_levels
        needed = set(self.call.names) - self.call.has_default
        self._stand_ins = {name: system.trial_point[-1] for name in system.inputs if name in needed}

    def action(self, readings: Mapping[str, Any]) -> int:
        """The number of the action. `readings` holds the latest value of each input seen yet."""
        if self._stand_ins:
            readings = {**self._stand_ins, **readings}
        chosen = self.call(readings)
        try:
            return self._actions.place(chosen)
        except InputError as error:
            raise InputError(f"{self.call.shown(readings)}: {error}") from None
