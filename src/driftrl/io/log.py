"""A log of experience: a table of state, action, reward, next_state and, optionally, step."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import InputError, unknown_name
from driftrl.core.limits import MAX_ACTIONS, MAX_STATES
from driftrl.io.cells import is_missing, is_numeric, read_labels, read_numbers, read_whole_numbers
from driftrl.io.table import Source, Table

_REQUIRED, _OPTIONAL = ("state", "action", "reward", "next_state"), ("step",)
_LAST_STEP = 2**53 - 1  # Cells pass through a double.


@dataclass(frozen=True, eq=False)
class Log:
    """Rows are in the file's order. The table is kept so that a refusal can name its cell."""

    table: Table
    columns: dict[str, int]
    state: Ints
    action: Ints
    reward: Floats
    next_state: Ints
    step: Ints | None
    state_names: tuple[str, ...] | None
    action_names: tuple[str, ...] | None


def read_log(
    source: Source,
    state_names: Sequence[str] | None = None,
    action_names: Sequence[str] | None = None,
) -> Log:
    """Given names fix the numbering, and any other word is refused."""
    table = Table(source, (*_REQUIRED, *_OPTIONAL))
    columns = table.columns(_REQUIRED, _OPTIONAL)
    reward = read_numbers(table, columns["reward"])
    both = [columns["state"], columns["next_state"]]
    (state, next_state), states = _labels(table, both, "state", state_names, MAX_STATES)
    (action,), actions = _labels(table, [columns["action"]], "action", action_names, MAX_ACTIONS)
    step = None
    if "step" in columns:
        step = read_whole_numbers(table, columns["step"], _LAST_STEP)
        repeated = np.ones(len(step), np.bool_)
        repeated[np.unique(step, return_index=True)[1]] = False
        complaint = "is also the step of an earlier row; a log has one row a step"
        table.refuse(repeated, columns["step"], complaint)
    return Log(table, columns, state, action, reward, next_state, step, states, actions)


def _labels(
    table: Table, columns: list[int], kind: str, names: Sequence[str] | None, limit: int
) -> tuple[list[Ints], tuple[str, ...] | None]:
    if names is None:
        numbered, found = read_labels(table, columns, limit)
        for column in columns if found else ():
            _refuse_strays(table, column, kind)
        return numbered, found
    # A log may count the things that the names spell out, unless the names are numbers too.
    if not any(map(str.isdecimal, names)) and all(
        table.select(rf"regexp_full_match(c{column}, '\d+(\.0*)?')").all() for column in columns
    ):
        return [read_whole_numbers(table, each, len(names) - 1) for each in columns], tuple(names)
    return [_look_up(table, column, kind, names) for column in columns], tuple(names)


def _refuse_strays(table: Table, column: int, kind: str) -> None:
    """One damaged cell would otherwise become a label, and turn all numbers into names."""
    way_out = f"Mend it or, if it is a name, list the names (--{kind}s, {kind}_names=)"
    # Doing nothing is often called "none".
    missing = is_missing(table, column) & table.select(f"lower(c{column}) <> 'none'")
    table.refuse(missing, column, f"looks like a missing value. {way_out}")
    if is_numeric(table, column):
        is_word = table.select(f"try_cast(c{column} AS DOUBLE) IS NULL")
        table.refuse(is_word, column, f"is a word among numbers. {way_out}")


def _look_up(table: Table, column: int, kind: str, names: Sequence[str]) -> Ints:
    known = {unicodedata.normalize("NFC", name): number for number, name in enumerate(names)}
    cells = table.select(f"c{column}")
    numbers = np.fromiter((known.get(cell, -1) for cell in cells), np.int64, len(cells))
    if numbers.min() < 0:
        row = int(numbers.argmin())
        problem = unknown_name(kind, cells[row][:60], names)
        raise InputError(
            f"{table.path}, {table.place(row)}, column {table.label(column)}: {problem}"
        )
    return numbers
