"""Users' own agents and parts: a class or function, called with whatever its signature names."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self

from driftrl.agents.contract.learner import Learner
from driftrl.agents.contract.members import check_members
from driftrl.agents.contract.python import PythonLearner
from driftrl.agents.contract.task import Task
from driftrl.agents.recipes.recipe import Ingredient, Recipe
from driftrl.core.errors import InputError, unknown_name
from driftrl.core.importing import label_of, named_parameters, typed
from driftrl.core.seeds import Stream, stream_key
from driftrl.jit.compile import is_part

_GIVEN = ("n_states", "n_actions", "seed", "reward_range", "allowed")
_TOLD = ("horizon", "changes", "variation_r", "variation_p", "diameter", "period")


class Custom(Ingredient):
    """A part with a static method ``new`` is made by that."""

    source: Callable[..., Any]
    values: dict[str, Any]

    @classmethod
    def of(cls, source: Callable[..., Any], values: Mapping[str, Any]) -> Self:
        named, takes_any = parameters_of(source)
        for key in values:
            if key in (*_GIVEN, "task") or (key not in named and not takes_any):
                own = [name for name in named if name not in (*_GIVEN, "task")]
                raise unknown_name(f"{label_of(source)} parameter", key, own)
        for key, parameter in named.items():
            if parameter.default is parameter.empty and key not in (
                "task",
                *_GIVEN,
                *_TOLD,
                *values,
            ):
                raise InputError(
                    f"{label_of(source)} needs a value for {key}. Only {', '.join(_GIVEN + _TOLD)} "
                    "are supplied by name"
                )
        return cls(
            source=source,
            values={key: typed(text, named.get(key)) for key, text in values.items()},
        )

    def build(self, task: Task) -> Any:
        return self._made(task, is_compiled=True)

    def _made(self, task: Task, is_compiled: bool) -> Any:
        """Compiled code sees rewards in [0, 1], so what it is told about them is scaled too."""
        named, takes_any = parameters_of(self.source)
        # Small enough for any seeding function, and apart from the environment's streams.
        seed = int(stream_key(task.seed, Stream.AGENT)) % 2**32
        reward_range = (0.0, 1.0) if is_compiled else task.reward_range
        given = (task.n_states, task.n_actions, seed, reward_range, task.allowed.copy())
        arguments: dict[str, Any] = {
            key: value
            for key, value in zip(_GIVEN, given, strict=True)
            if takes_any or key in named
        }
        arguments |= self.values | ({"task": task} if "task" in named else {})
        for key in named.keys() & _TOLD:
            # A default is the agent's own choice, so only a required parameter is filled in.
            if key in arguments or named[key].default is named[key].empty:
                arguments[key] = task.ask(key, arguments.get(key))
        if is_compiled and "variation_r" in arguments:
            arguments["variation_r"] /= task.reward_width
        return _maker(self.source)(**arguments)


class CustomAgent(Custom, Recipe):
    """A user's agent: compiled if it is a part, and run step by step from Python otherwise."""

    @property
    def is_compiled(self) -> bool:
        return is_part(self.source)

    def build(self, task: Task) -> Any:
        made = self._made(task, self.is_compiled)
        if not is_part(type(made)):
            return PythonLearner(made, task.agent_name, task.allowed)
        if not self.is_compiled:  # Only its result shows that a function makes a part.
            made = self._made(task, is_compiled=True)
        check_members(made, Learner, "compiled agent")
        return made


def parameters_of(source: Callable[..., Any]) -> tuple[dict[str, inspect.Parameter], bool]:
    return named_parameters(_maker(source))


def _maker(source: Callable[..., Any]) -> Callable[..., Any]:
    return getattr(source, "new", source) if is_part(source) else source
