"""The errors that driftrl raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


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
