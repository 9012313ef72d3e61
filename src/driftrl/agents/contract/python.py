"""The one adapter that makes a user's plain Python agent a `Learner`."""

import inspect
import operator
from typing import Any

from driftrl.core.arrays import Bools
from driftrl.core.errors import InputError, UnsupportedError

_CALLS = {"act": ["state"], "observe": ["state", "action", "reward", "next_state"]}


class PythonLearner:
    """Unlike a compiled learner, it takes rewards in their own units: see `learner_range`."""

    def __init__(self, agent: Any, name: str, allowed: Bools) -> None:
        for method, arguments in _CALLS.items():
            if not callable(getattr(agent, method, None)):
                raise InputError(f"{name} has no {method} method")
            try:
                inspect.signature(getattr(agent, method)).bind(*arguments)
            except TypeError:
                raise InputError(
                    f"{name} must take the call {method}({', '.join(arguments)})"
                ) from None
        self.agent, self.name, self._allowed = agent, name, allowed
        # Looked up, not tested against a protocol, so that a wrapper may forward it on demand.
        self._advance = getattr(agent, "advance", None)
        self._options = set(inspect.signature(agent.act).parameters)

    def act(self, state: int, allowed: Bools) -> int:
        return self.choose(state, allowed, **self._veto(state, allowed))

    def act_greedily(self, state: int, allowed: Bools) -> int:
        return self.choose(state, allowed, explore=False, **self._veto(state, allowed))

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        self.agent.observe(int(state), int(action), float(reward), int(next_state))

    def advance(self, steps: int) -> None:
        if self._advance:
            self._advance(int(steps))

    def is_full(self) -> bool:
        return False

    def _veto(self, state: int, allowed: Bools) -> dict[str, Bools]:
        is_usual = allowed.tobytes() == self._allowed[state].tobytes()
        return {} if is_usual else {"allowed": allowed.copy()}

    def choose(self, state: int, allowed: Bools, /, **options: Any) -> int:
        """The agent's action, checked. `options` are passed on to its ``act``."""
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


def learner_range(learner: object, reward_range: tuple[float, float]) -> tuple[float, float]:
    """The rewards that reach `learner` as 0 and 1."""
    return (0.0, 1.0) if isinstance(learner, PythonLearner) else reward_range
