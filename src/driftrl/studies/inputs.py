"""All that a worker needs beside the package, held by content so that no disk is shared."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_ENTRIES, check_limit
from driftrl.envs.environment import Environment
from driftrl.envs.registry import (
    FAMILIES,
    FromFile,
    environment_named,
    family_of,
    is_model_file,
    users_module,
)
from driftrl.studies.digests import digest_of, file_digest, library_versions
from driftrl.studies.engine import engine_digest
from driftrl.studies.modules import Module


class EnvSource(NamedTuple):
    """An environment's specification, with the one file that it may rest on."""

    name: str
    values: dict[str, str]
    file: str | None  # with forward slashes: a worker cannot load another system's Path
    content: bytes
    code: str = ""  # for a user's function, the digest of its source

    @staticmethod
    def read(name: str, values: dict[str, str], folder: Path) -> "EnvSource":
        if users_module(name):
            return EnvSource(name, values, None, b"")
        stated = name if is_model_file(name, folder) else values.get("trace")
        if stated is None:
            return EnvSource(name, values, None, b"")
        file = folder / Path(stated).expanduser()
        try:
            check_limit(f"the size of {file} in bytes", file.stat().st_size, 8 * MAX_ENTRIES)
            return EnvSource(name, values, file.as_posix(), file.read_bytes())
        except OSError as error:
            raise InputError(f"cannot read {file}: {error.strerror}") from None

    @property
    def module(self) -> str:
        """The one that defines its family."""
        return FAMILIES.get(self.name.lower(), FromFile).__module__

    def key(self) -> str:
        """A file counts by its content and its suffixes, not by where it is."""
        if self.file is None:
            return digest_of(self.name if self.code else self.name.lower(), self.values, self.code)
        stand_in = file_digest(self.content) + "".join(Path(self.file).suffixes)
        return digest_of(*self._with_file(stand_in))

    def build(self, likely_horizon: int | None) -> Environment:
        if self.code:
            return environment_named(self.name, self.values, likely_horizon)
        if self.file is None:
            return family_of(self.name, self.values).build(self.name)
        with TemporaryDirectory() as folder:
            copy = Path(folder, Path(self.file).name)
            copy.write_bytes(self.content)
            try:
                return family_of(*self._with_file(str(copy))).build(self.name)
            except InputError as error:
                raise InputError(str(error).replace(str(copy), self.file)) from None

    def _with_file(self, file: str) -> tuple[str, dict[str, str]]:
        if "trace" in self.values:
            return self.name, self.values | {"trace": file}
        return file, self.values


@dataclass
class Inputs:
    envs: dict[str, EnvSource] = field(default_factory=dict)
    modules: dict[str, Module] = field(default_factory=dict)
    chosen: list[str] = field(default_factory=list)
    engine: str = ""
    versions: dict[str, str] = field(default_factory=library_versions)

    def check_engine(self, worker: str) -> None:
        """Runs are keyed by the engine that planned them, so no other may make them."""
        for name, theirs in library_versions().items():
            if theirs != (ours := self.versions[name]):
                raise InputError(f"{worker} has {name} {theirs}, but the study started with {ours}")
        if self.engine != engine_digest(self.chosen):
            raise InputError(f"{worker} has another driftrl than the study started with")
