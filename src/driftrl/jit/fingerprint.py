"""The identity of the code that a kernel is compiled from.

It follows the global names that the kernel and its parts' methods use, so an edit to anything
else, or to a docstring or a comment, leaves the cached machine code valid.
"""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_COMPILER_FILES = ("cache.py", "compile.py", "extremes.py", "methods.py")


def is_ours(code: Any) -> bool:
    return code.__module__.startswith("driftrl.")


def fingerprint(roots: Iterable[Any]) -> str:
    """A digest of these functions and classes, and of all of ours that they reach."""
    digest = hashlib.sha256()
    for name in _COMPILER_FILES:
        digest.update(Path(__file__).with_name(name).read_bytes())
    for fact in _facts(tuple(roots), set()):
        digest.update(fact if isinstance(fact, bytes) else repr(fact).encode())
    return digest.hexdigest()


def _facts(value: Any, seen: set[Any]) -> Iterator[Any]:
    if isinstance(value, FunctionType | type):
        yield value.__module__, value.__qualname__
        if is_ours(value) and value not in seen:
            seen.add(value)
            yield from _facts(_contents(value), seen)
    elif isinstance(value, CodeType):
        yield value.co_code
        yield from _facts((value.co_names, value.co_varnames, value.co_consts), seen)
    elif isinstance(value, np.ndarray):
        yield from (value.dtype, value.shape, value.tobytes())
    elif isinstance(value, tuple):
        yield len(value)
        for item in value:
            yield from _facts(item, seen)
    elif isinstance(value, frozenset):
        yield sorted(map(repr, value))
    elif isinstance(value, int | float | str | np.generic | np.dtype | None):
        yield value
    else:
        yield getattr(value, "__name__", type(value).__name__)


def _contents(definition: Any) -> tuple[Any, ...]:
    if isinstance(definition, type):
        methods = (each for each in vars(definition).values() if isinstance(each, FunctionType))
        return (getattr(definition, "_fields", ()), *methods)
    code = definition.__code__
    if definition.__doc__:
        code = code.replace(co_consts=code.co_consts[1:])
    names = list(_names_in(code))
    used = [definition.__globals__[name] for name in names if name in definition.__globals__]
    for module in [each for each in used if isinstance(each, ModuleType)]:
        if module.__name__.startswith("driftrl."):
            used += [vars(module)[name] for name in names if name in vars(module)]
    return (code, definition.__defaults__, *used)


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
