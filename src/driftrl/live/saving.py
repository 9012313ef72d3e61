"""The agent file: an .npz of plain arrays, with a JSON text that says how they fit together.

Parts are stored by class name and field, so renaming or reshaping one changes the format: raise
`VERSION` and convert older trees in `read_agent_file`.
"""

import hashlib
import json
import os
from importlib import import_module
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile

from driftrl.core.errors import InputError
from driftrl.io.arrays import read_arrays
from driftrl.jit.compile import PARTS, part_name
from driftrl.live.ownership import Ownership

FORMAT, VERSION = "driftrl-agent", 1


def write_agent_file(
    path: str | os.PathLike[str], state: dict[str, Any], files: Ownership, overwrite: bool
) -> None:
    arrays: dict[str, Any] = {}
    tree = json.dumps(_encode(state, arrays)).encode()
    arrays["tree"] = np.frombuffer(tree, np.uint8)
    header: dict[str, Any] = {"format": FORMAT, "version": VERSION, "checksum": _checksum(arrays)}
    with files.replacing(path, header["checksum"], overwrite) as new, new.open("wb") as file:
        np.savez(file, **header, **arrays)


def stored_checksum(path: str | os.PathLike[str]) -> str | None:
    """None if this is no agent file. The learner's arrays are not read."""
    try:
        with open(path, "rb") as file, NpzFile(file) as archive:
            return str(archive["checksum"]) if str(archive["format"]) == FORMAT else None
    except (BadZipFile, KeyError, OSError, ValueError):
        return None


def read_agent_file(path: str | os.PathLike[str]) -> tuple[dict[str, Any], str]:
    """The agent's state, and the file's checksum."""
    # Agents are stored uncompressed, so a true one is as large as it says.
    arrays = read_arrays(path, os.path.getsize(path) if os.path.isfile(path) else 0)
    kind, version, checksum = (
        str(arrays.pop(key, "")) for key in ("format", "version", "checksum")
    )
    if kind != FORMAT or not version.isdecimal():
        raise InputError(f"{path} is not a driftrl agent file")
    if int(version) > VERSION:
        raise InputError(
            f"{path} has format version {version}, from a newer driftrl; this one reads up to "
            f"version {VERSION}. Upgrade driftrl"
        )
    # Kernels do not check indices, so an edited array must never reach them.
    if checksum != _checksum(arrays):
        raise InputError(f"{path} is damaged or was edited: its checksum does not match")
    # Parts register themselves on import, and this process may have made no agent yet.
    import_module("driftrl.agents.recipes.registry")
    try:
        return _decode(json.loads(arrays["tree"].tobytes()), arrays), checksum
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _checksum(arrays: dict[str, Any]) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        array = arrays[name]
        digest.update(f"{name}{array.shape}{array.dtype.str}{array.dtype.names}".encode())
        # Field by field, because the padding between fields is not kept.
        for column in [array[field] for field in array.dtype.names or ()] or [array]:
            digest.update(np.ascontiguousarray(column).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        name = f"array{len(arrays)}"
        arrays[name] = np.asarray(value)
        return {"array" if isinstance(value, np.ndarray) else "scalar": name}
    if isinstance(value, dict):
        return {"dict": {key: _encode(each, arrays) for key, each in value.items()}}
    if hasattr(value, "_fields"):
        return {"part": part_name(type(value)), "fields": _encode(value._asdict(), arrays)}
    if isinstance(value, tuple | list):
        return [_encode(each, arrays) for each in value]
    return value


def _decode(node: Any, arrays: dict[str, Any]) -> Any:
    match node:
        case list():
            return tuple(_decode(each, arrays) for each in node)
        case {"dict": items}:
            return {key: _decode(each, arrays) for key, each in items.items()}
        case {"scalar": name}:
            return arrays[name][()]
        case {"array": name}:
            array = arrays[name]
            if array.dtype.names is None:
                return array
            # The file forgets that records are aligned, which Numba would take for another type.
            fields = [(field, array.dtype[field]) for field in array.dtype.names]
            return array.astype(np.dtype(fields, align=True))
        case {"part": name, "fields": fields}:
            values = _decode(fields, arrays)
            if name not in PARTS or PARTS[name]._fields != tuple(values):
                raise InputError(
                    f"its part {name} is unknown here, or has changed. Use the driftrl that saved "
                    "it, and import any module of your own that defines parts"
                )
            return PARTS[name](**values)
    return node
