"""Read an .npz archive without unpickling anything or trusting the sizes that it declares."""

import math
import os
import zlib
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from numpy.lib import format as npy
from numpy.typing import NDArray

from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_ENTRIES, check_limit

# zipfile raises RuntimeError for encryption, and NumPy lets TokenError out of a damaged header.
_DAMAGE = (BadZipFile, EOFError, RuntimeError, SyntaxError, TokenError, ValueError, zlib.error)


def read_arrays(path: str | os.PathLike[str], file_size: int = 0) -> dict[str, NDArray[Any]]:
    """`file_size` lifts the limits to that many bytes, for files that are stored uncompressed."""
    try:
        with ZipFile(path) as archive:
            members = archive.infolist()
            size = sum(_declared_bytes(archive, member, file_size) for member in members)
            check_limit("the size of its arrays in bytes", size, max(8 * MAX_ENTRIES, file_size))
            arrays = {}
            for member in members:
                with archive.open(member) as stream:
                    array = npy.read_array(stream, allow_pickle=False)
                arrays[member.filename.removesuffix(".npy")] = array
            return arrays
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except _DAMAGE as error:
        raise InputError(f"{path} is truncated, damaged or not an .npz file ({error})") from None


def _declared_bytes(archive: ZipFile, member: ZipInfo, file_size: int) -> int:
    name = member.filename.removesuffix(".npy")
    if name == member.filename:
        raise InputError(f"not an .npz file: it holds {name!r}, which is not a NumPy array")
    with archive.open(member) as stream:
        is_short = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_short else npy.read_array_header_2_0
        shape, _, dtype = read_header(stream)
    if dtype.hasobject:
        raise InputError(f"{name!r} holds pickled objects, which are never loaded; save numbers")
    entries = math.prod(abs(length) for length in shape)
    check_limit(f"the number of entries in {name!r}", entries, max(MAX_ENTRIES, file_size))
    if entries * dtype.itemsize > member.file_size:
        raise InputError(f"{name!r} is truncated: it holds too little for its shape {shape}")
    return entries * dtype.itemsize
