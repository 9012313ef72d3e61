"""What to tell a user whose part does not compile.

Numba reports every level of the call, innermost first, in up to hundreds of lines. The first of the
user's own lines in that report is the one to mend.
"""

import linecache
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numba
from numba.core.errors import NumbaError, UnsupportedBytecodeError

from driftrl.core.errors import InputError

_LIBRARIES = Path(numba.__file__).resolve().parent, Path(__file__).resolve().parents[1]
_PLACE = re.compile(r'^.*(?: at | from |File ")(.+)(?: \(|", line )(\d+)[):]$', re.MULTILINE)
_CAUSES = {
    r"NRT required|Only accept returning of array": (
        "this makes or copies an array, which compiled code cannot do. Make the array in new(), "
        "and fill it in a loop"
    ),
    r"No definition for lowering (\w+)\(.*\)\.(\w+) =": (
        r"\1 assigns to its field \2, but fields are fixed. Keep what changes in an array, and "
        "assign to its items"
    ),
    r"Unknown attribute '(\w+)' of type (\w+)": r"\2 has no field or method called \1",
    r"Untyped global name '(\w+)'": (
        r"compiled code cannot use \1. If that is a function of yours, mark it @compiled"
    ),
    r"Cannot unify (.+?) and (.+?) for": r"one variable holds both \1 and \2",
    r"(?:NumbaTypeError|TypingError): (?!Failed in)(.+)": r"\1",
    r"(?s:.*)>>> (.+)": r"Numba has no version of \1",
    r"(?m)^(?!Failed in)(.+)": r"\1",
}


@contextmanager
def explained(names: list[str]) -> Iterator[None]:
    """Shorten a failure to compile the users' parts that have these names, if there are any."""
    try:
        yield
    except (NumbaError, UnsupportedBytecodeError, NotImplementedError) as error:
        if not names:
            raise
        report = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        raise InputError(f"cannot compile {' with '.join(names)}: {_summary(report)}") from None


def _summary(report: str) -> str:
    for place in _PLACE.finditer(report):
        file, line = Path(place[1]).resolve(), int(place[2])
        if not any(map(file.is_relative_to, _LIBRARIES)):
            source = linecache.getline(place[1], line).strip()
            return f"{_cause(report[: place.end()])}.\n  {file}, line {line}: {source}"
    return f"{_cause(report)}. Numba names no line of yours, so check what its methods return too"


def _cause(report: str) -> str:
    found = ((re.search(pattern, report), wording) for pattern, wording in _CAUSES.items())
    return next((match.expand(wording) for match, wording in found if match), report)[:300]
