"""Whether a user's part has all that its contract asks for, settled before it is compiled."""

import inspect
from typing import Any

from driftrl.core.errors import InputError
from driftrl.jit.compile import is_part


def check_members(made: Any, contract: type, kind: str) -> None:
    """`contract` is a protocol, and `kind` the user's word for what meets it."""
    members = {name: each for name, each in vars(contract).items() if not name.startswith("_")}
    start = f"{type(made).__name__} is no {kind}"
    if not is_part(type(made)):
        raise InputError(f"{start}: that is a NamedTuple marked @part, with {', '.join(members)}")
    for name, member in members.items():
        if isinstance(member, property):
            if not hasattr(made, name):
                raise InputError(f"{start}: it needs a field called {name}{_place(type(made))}")
            continue
        arguments, method = list(inspect.signature(member).parameters), getattr(made, name, None)
        wanted = f"{name}({', '.join(arguments)})"
        if not inspect.ismethod(method):
            raise InputError(f"{start}: it needs the method {wanted}{_place(type(made))}")
        try:
            inspect.signature(method).bind(*arguments[1:])
        except TypeError:
            raise InputError(f"{start}: its method must be {wanted}{_place(method)}") from None


def _place(definition: Any) -> str:
    try:
        return f".\n  {inspect.getfile(definition)}, line {inspect.getsourcelines(definition)[1]}"
    except (OSError, TypeError):  # It was typed at a prompt.
        return ""
