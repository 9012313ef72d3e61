"""Users' own agents and parts: a class or function, called with whatever its signature names."""

import importlib
import inspect
import json
import os
import sys
from collections.abc import Callable, Mapping
from typing import Any, Self

from driftrl.agents.contract.python import PythonLearner
from driftrl.agents.contract.task import Task
from driftrl.agents.recipes.recipe import Ingredient, Recipe
from driftrl.core.errors import InputError, unknown_name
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
            values={key: _typed(text, named.get(key)) for key, text in values.items()},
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
        # Only its result shows that a function makes a part.
        return made if self.is_compiled else self._made(task, is_compiled=True)


def import_object(path: str) -> Callable[..., Any]:
    """The class or function at ``module:name``."""
    found: Callable[..., Any] = import_named(path)
    if not callable(found):
        raise InputError(f"{path} is neither a class nor a function")
    return found


def import_named(path: str, kind: str = "class") -> Any:
    """Whatever is at ``module:name``. The current folder is searched last."""
    module_name, _, name = path.partition(":")
    module_name = module_name.removesuffix(".py")
    if not all(word.isidentifier() for word in (*module_name.split("."), name)):
        raise InputError(f"{path!r} is neither an agent's name nor module:Class")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise InputError(f"cannot import {path}: {type(error).__name__}: {error}") from error
    if not hasattr(module, name):
        is_likely = str.isupper if kind == "class" else str.isalpha
        names = (each for each in vars(module) if is_likely(each[0]))
        raise unknown_name(f"{kind} in {module_name}", name, names)
    return getattr(module, name)


def label_of(source: Any) -> str:
    return getattr(source, "__name__", None) or label_of(getattr(source, "func", type(source)))


def parameters_of(source: Callable[..., Any]) -> tuple[dict[str, inspect.Parameter], bool]:
    """Its named parameters, and whether it also takes any keyword."""
    listed = inspect.signature(_maker(source)).parameters.values()
    named = {
        each.name: each
        for each in listed
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    return named, any(each.kind == each.VAR_KEYWORD for each in listed)


def _maker(source: Callable[..., Any]) -> Callable[..., Any]:
    return getattr(source, "new", source) if is_part(source) else source


def _typed(value: Any, parameter: inspect.Parameter | None) -> Any:
    """Text from a specification becomes a number or a boolean, unless the parameter wants text."""
    if not isinstance(value, str):
        return value
    wanted = () if parameter is None else (parameter.annotation, type(parameter.default))
    if str in wanted or "str" in wanted:
        return value
    for read in (int, float, lambda text: json.loads(text.lower())):
        try:
            return read(value)
        except ValueError:
            continue
    if parameter is not None and {int, float, bool} & {
        each for each in wanted if isinstance(each, type)
    }:
        raise InputError(f"{parameter.name}={value}: expected a number or true or false")
    return value
