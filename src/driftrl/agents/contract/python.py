"""A user's plain Python agent, held to the same rules as a compiled one."""

import inspect
import operator
from typing import Any

from driftrl.core.arrays import Bools
from driftrl.core.errors import InputError, UnsupportedError

_CALLS = {"act": ["state"], "observe": ["state", "action", "reward", "next_state"]}


class PythonLearner:
    """The agent sees rewards in their own units."""

    def __init__(self, agent: Any, name: str) -> None:
        for method, arguments in _CALLS.items():
            if not callable(getattr(agent, method, None)):
                raise InputError(f"{name} has no {method} method")
            try:
                inspect.signature(getattr(agent, method)).bind(*arguments)
            except TypeError:
                raise InputError(
                    f"{name} must take the call {method}({', '.join(arguments)})"
                ) from None
        self.agent, self.name = agent, name
        self._options = set(inspect.signature(agent.act).parameters)

    def act(self, state: int, allowed: Bools, /, **options: Any) -> int:
        """`options` may hold a veto, as ``allowed``, and ``explore``."""
        for option in options:
            if option not in self._options:
                raise UnsupportedError(f"the act method of {self.name} takes no {option}=")
        chosen = self.agent.act(state, **options)
        try:
            action = operator.index(chosen)
        except TypeError:
            action = -1
        if not (0 <= action < len(allowed) and allowed[action]):
            raise InputError(
                f"{self.name} chose {chosen!r} in state {state}, which is not an allowed action"
            )
        return action

    def advance(self, steps: int) -> None:
        if hasattr(self.agent, "advance"):
            self.agent.advance(steps)
