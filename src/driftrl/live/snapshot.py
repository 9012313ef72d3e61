"""A learner's exact arrays, as a tree that a file can hold.

Parts go by class name and field. Most rows of a large array are still as they were made, so only
one such row is stored, with the rows that differ from it.
"""

from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Each family states what must hold in its parts when its module is imported.
import driftrl.agents.adaptive.invariants
import driftrl.agents.baselines.invariants
import driftrl.agents.imed.invariants
import driftrl.agents.ucrl.invariants  # noqa: F401
from driftrl.agents.contract.invariants import check_learner, columns, require, within
from driftrl.agents.contract.learner import Learner
from driftrl.agents.contract.task import Task
from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_ENTRIES, check_limit
from driftrl.jit.compile import PARTS, part_name

_BYTES_PER_MEMBER = 256  # what an .npz spends on each array
_ROWS_SAMPLED = 15


def snapshot_of(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return _thinned(value)
    if isinstance(value, np.generic):
        return {"scalar": np.asarray(value)}
    if isinstance(value, tuple):
        items = [snapshot_of(each) for each in value]
        if (names := getattr(value, "_fields", None)) is None:
            return items
        return {"part": part_name(type(value)), "fields": dict(zip(names, items, strict=True))}
    return value


def learner_from(snapshot: Any, task: Task) -> Any:
    learner = restored(snapshot)
    require(isinstance(learner, Learner), "it holds no learner")
    check_learner(learner, task)
    return learner


def restored(node: Any) -> Any:
    match node:
        case list():
            return tuple(map(restored, node))
        case {"scalar": array}:
            return array[()]
        case {"length": length, "rows": rows, "values": values}:
            return _filled(length, rows, values)
        case {"part": name, "fields": fields}:
            if name not in PARTS or PARTS[name]._fields != tuple(fields):
                raise InputError(
                    f"its part {name} is unknown here, or has changed. Use the driftrl that saved "
                    "it, and import any module of your own that defines parts"
                )
            return PARTS[name](*map(restored, fields.values()))
    return node


def _thinned(array: NDArray[Any]) -> Any:
    is_numeric = all(column.dtype.kind in "biuf" for _, column in columns(array))
    if not (array.ndim and array.size and is_numeric):
        return array
    # Bits are compared, because 0.0 == -0.0, and field by field, because padding is not kept.
    bits = [column.view(f"u{column.itemsize}") for _, column in columns(array)]
    sampled = np.linspace(0, len(array) - 1, _ROWS_SAMPLED).astype(np.int64).tolist()
    contents = [b"".join(column[row].tobytes() for column in bits) for row in sampled]
    usual = sampled[contents.index(Counter(contents).most_common(1)[0][0])]
    differs = np.zeros(len(array), np.bool_)
    for column in bits:
        differs |= (column != column[usual]).reshape(len(array), -1).any(axis=1)
    rows = np.flatnonzero(differs)
    if rows.nbytes + (len(rows) + 1) * array[:1].nbytes + _BYTES_PER_MEMBER >= array.nbytes:
        return array
    return {"length": len(array), "rows": rows, "values": array[np.append(usual, rows)]}


def _filled(length: int, rows: NDArray[Any], values: NDArray[Any]) -> NDArray[Any]:
    """`values` holds the usual row, and then one for each of `rows`."""
    require(rows.shape == (len(values) - 1,), "an array's rows")
    within(rows, 0, length, "a row")
    is_blank = not any(any(column.tobytes()) for _, column in columns(values[:1]))
    # Zeros cost no memory until they are written to, and the largest agents rely on that.
    most_bytes = (80 if is_blank else 8) * MAX_ENTRIES
    check_limit("the size of an array in bytes", length * values[:1].nbytes, most_bytes)
    array = np.zeros((length, *values.shape[1:]), values.dtype)
    if not is_blank:
        array[:] = values[0]
    array[rows] = values[1:]
    return array
