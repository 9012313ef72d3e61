"""All that a worker needs beside the package, held by content so that no disk is shared."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_ENTRIES, check_limit
from driftrl.core.source import source_digest
from driftrl.envs.environment import Environment
from driftrl.envs.registry import family_of, is_model_file
from driftrl.studies.modules import Module


def digest_of(*content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:32]


def file_digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@cache
def engine_digest() -> str:
    """The package's source, and the libraries whose versions can change a result."""
    return digest_of(source_digest(), *map(version, ("numpy", "numba", "scipy")))


class EnvSource(NamedTuple):
    """An environment's specification, with the one file that it may rest on."""

    name: str
    values: dict[str, str]
    file: Path | None
    content: bytes

    @staticmethod
    def read(name: str, values: dict[str, str], folder: Path) -> "EnvSource":
        stated = name if is_model_file(name, folder) else values.get("trace")
        if stated is None:
            return EnvSource(name, values, None, b"")
        file = folder / Path(stated).expanduser()
        try:
            check_limit(f"the size of {file} in bytes", file.stat().st_size, 8 * MAX_ENTRIES)
            return EnvSource(name, values, file, file.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}") from None

    def key(self) -> str:
        """A file counts by its content and its suffixes, not by where it is."""
        if self.file is None:
            return digest_of(self.name.lower(), self.values)
        stand_in = file_digest(self.content) + "".join(self.file.suffixes)
        return digest_of(*self._with_file(stand_in))

    def build(self) -> Environment:
        if self.file is None:
            return family_of(self.name, self.values).build(self.name)
        with TemporaryDirectory() as folder:
            copy = Path(folder, self.file.name)
            copy.write_bytes(self.content)
            try:
                return family_of(*self._with_file(str(copy))).build(self.name)
            except InputError as error:
                raise InputError(str(error).replace(str(copy), str(self.file))) from None

    def _with_file(self, file: str) -> tuple[str, dict[str, str]]:
        if "trace" in self.values:
            return self.name, self.values | {"trace": file}
        return file, self.values


@dataclass
class Inputs:
    engine: str = field(default_factory=engine_digest)
    envs: dict[str, EnvSource] = field(default_factory=dict)
    modules: dict[str, Module] = field(default_factory=dict)

    def check_engine(self) -> None:
        """Runs are keyed by the engine that planned them, so no other may make them."""
        if self.engine != engine_digest():
            raise InputError(
                "a worker has another driftrl, NumPy, Numba or SciPy than the study started with"
            )
