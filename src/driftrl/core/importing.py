"""Finding a user's class or function by name, and giving it parameters that came as text."""

import importlib
import inspect
import json
import os
import sys
from collections.abc import Callable
from typing import Any

from driftrl.core.errors import InputError, unknown_name


def import_object(path: str, kind: str = "class") -> Callable[..., Any]:
    """The class or function at ``module:name``."""
    found: Callable[..., Any] = import_named(path, kind)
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


def named_parameters(function: Callable[..., Any]) -> tuple[dict[str, inspect.Parameter], bool]:
    """Its named parameters, and whether it also takes any keyword."""
    listed = inspect.signature(function).parameters.values()
    named = {
        each.name: each
        for each in listed
        if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    }
    return named, any(each.kind == each.VAR_KEYWORD for each in listed)


def typed(value: Any, parameter: inspect.Parameter | None) -> Any:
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
