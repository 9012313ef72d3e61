"""The errors that driftrl raises on purpose."""

import sysconfig
import traceback
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class InputError(ValueError):
    """A mistake in what the user supplied. The message names the cause."""


class UnsupportedError(InputError):
    """A user's own agent was asked for something optional that it does not offer."""


class ConvergenceError(RuntimeError):
    """A solver could not certify its answer, so it gives none."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a name that does not exist, with the nearest one that does."""
    choices = list(known)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listed = ", ".join(choices[:30]) + (", ..." if len(choices) > 30 else "")
    return InputError(f"unknown {kind} {name!r}.{hint} Choices: {listed or 'none'}")


def place_in_users_code(error: BaseException) -> str | None:
    """The innermost line of the traceback that is neither ours, Python's nor a library's."""
    known = [str(Path(__file__).parents[1]), *map(sysconfig.get_path, ("stdlib", "purelib"))]
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        file = Path(frame.filename)
        if file.suffix == ".py" and not any(map(file.is_relative_to, known)):
            return f"{file.name}, line {frame.lineno}"
    return None
