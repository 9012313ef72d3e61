"""The file that saved learners share: an .npz of a JSON manifest and the arrays that it names.

It says what kind of file it is and in which version, and a checksum covers the rest. Nothing in it
is pickled.
"""

import hashlib
import json
import os
from dataclasses import dataclass
from typing import Any, NamedTuple
from zipfile import BadZipFile

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from driftrl.core.errors import InputError
from driftrl.io.arrays import read_arrays

_MANIFEST, _ARRAY = "tree", "$array"


class Packed(NamedTuple):
    """A file's contents, ready to write. It shares the caller's arrays."""

    checksum: str
    members: dict[str, Any]

    def write(self, path: str | os.PathLike[str]) -> None:
        with open(path, "wb") as file:
            np.savez(file, **self.members)


class Contents(NamedTuple):
    manifest: Any  # as it was packed, except that tuples have become lists
    version: int
    checksum: str
    arrays: dict[str, NDArray[Any]]  # by their names in the file


@dataclass(frozen=True)
class Container:
    """Files of one `kind`, such as "agent". It writes `version`, and reads it and earlier ones."""

    kind: str
    version: int

    def pack(self, manifest: dict[str, Any]) -> Packed:
        """`manifest` is what JSON can hold, with NumPy arrays and numbers at any depth."""
        arrays: dict[str, Any] = {}

        def set_aside(value: Any) -> Any:
            if isinstance(value, np.generic):
                return value.item()
            if not isinstance(value, np.ndarray) or value.dtype.hasobject:
                raise InputError(f"a driftrl {self.kind} file cannot hold {value!r}")
            name = f"array{len(arrays)}"
            arrays[name] = value
            return {_ARRAY: name}

        text = json.dumps(manifest, default=set_aside)
        arrays[_MANIFEST] = np.frombuffer(text.encode(), np.uint8)
        checksum = _checksum(arrays)
        header = {"format": self._format, "version": self.version, "checksum": checksum}
        return Packed(checksum, header | arrays)

    def read(self, path: str | os.PathLike[str]) -> Contents:
        # Arrays are stored uncompressed, so a true file is as large as it says.
        arrays = read_arrays(path, os.path.getsize(path) if os.path.isfile(path) else 0)
        found, version, checksum = (
            str(arrays.pop(key, "")) for key in ("format", "version", "checksum")
        )
        if found != self._format or not version.isdecimal():
            raise InputError(f"{path} is not a driftrl {self.kind} file")
        if int(version) > self.version:
            raise InputError(
                f"{path} has format version {version}, from a newer driftrl; this one reads up to "
                f"version {self.version}. Upgrade driftrl"
            )
        if checksum != _checksum(arrays):
            raise InputError(f"{path} is damaged or was edited: its checksum does not match")
        arrays = {name: _aligned(array) for name, array in arrays.items()}
        try:
            manifest = json.loads(
                arrays.pop(_MANIFEST).tobytes(),
                object_hook=lambda node: arrays[node[_ARRAY]] if node.keys() == {_ARRAY} else node,
            )
        except (KeyError, RecursionError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged: its manifest is unreadable ({error})") from None
        return Contents(manifest, int(version), checksum, arrays)

    def stored_checksum(self, path: str | os.PathLike[str]) -> str | None:
        """None if the file is not of this kind. Its arrays are not read."""
        try:
            with open(path, "rb") as file, NpzFile(file) as archive:
                return str(archive["checksum"]) if str(archive["format"]) == self._format else None
        except (BadZipFile, KeyError, OSError, ValueError):
            return None

    @property
    def _format(self) -> str:
        return f"driftrl-{self.kind}"


def _checksum(arrays: dict[str, Any]) -> str:
    digest = hashlib.sha256()
    for name in sorted(arrays):
        array = arrays[name]
        digest.update(f"{name}{array.shape}{array.dtype.str}{array.dtype.names}".encode())
        # Field by field, because the padding between fields is not kept.
        for column in [array[field] for field in array.dtype.names or ()] or [array]:
            digest.update(np.ascontiguousarray(column).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def _aligned(array: NDArray[Any]) -> NDArray[Any]:
    """The file forgets that records are aligned, which Numba would take for another type."""
    if array.dtype.names is None:
        return array
    return array.astype(np.dtype([(n, array.dtype[n]) for n in array.dtype.names], align=True))
