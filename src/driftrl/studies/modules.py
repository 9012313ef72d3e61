"""Users' modules, read once and imported from that copy.

A run's key covers the copy, so the code that runs is the code that was keyed, whatever happens to
the files meanwhile and whatever was imported under the same name before.
"""

import ast
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.metadata import packages_distributions, version
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from typing import Any, NamedTuple

from driftrl.core.source import imports_in


class Module(NamedTuple):
    file: str  # with forward slashes, which a worker on any system understands
    source: bytes


def read_modules(name: str, folder: Path, known: Mapping[str, Module]) -> dict[str, Module]:
    """A user's module and each one of theirs that it imports, at any depth, by dotted name.

    Installed libraries are left out, other than the package that `name` itself is in. Modules in
    `known` are not read again.
    """
    roots = [folder, *(Path(entry).resolve() for entry in (*sys.path, "."))]
    found: dict[str, Module] = {}
    waiting = [name]
    while waiting:
        words = waiting.pop().split(".")
        is_named = words[0] == name.partition(".")[0]
        homes = [root for root in _homes(words[0], roots) if is_named or not _is_installed(root)]
        for depth in range(1, len(words) + 1):
            dotted, file = ".".join(words[:depth]), _file_of(words[:depth], homes)
            if file and dotted not in found:
                found[dotted] = known.get(dotted) or Module(file.as_posix(), file.read_bytes())
                package = dotted if file.name == "__init__.py" else dotted.rpartition(".")[0]
                waiting += _imports_in(found[dotted].source, package)
    return found


def libraries_of(modules: Mapping[str, Module]) -> set[str]:
    """The top-level packages that these modules import, other than Python's and each other."""
    imported = {name for module in modules.values() for name in _imports_in(module.source, "")}
    own, packages = ({name.partition(".")[0] for name in each} for each in (modules, imported))
    return packages - own - sys.stdlib_module_names


def versions_of(libraries: Iterable[str]) -> dict[str, str]:
    return {name: version(name) for each in libraries for name in _distributions().get(each, ())}


_distributions = cache(packages_distributions)


@contextmanager
def importing(modules: Mapping[str, Module]) -> Iterator[None]:
    """Within the block these names import from `modules`. Afterwards they mean what they did."""
    importer = _Importer(modules)
    hidden = {name: sys.modules.pop(name) for name in importer.names & sys.modules.keys()}
    sys.meta_path.insert(0, importer)
    try:
        yield
    finally:
        sys.meta_path.remove(importer)
        for name in importer.names:
            sys.modules.pop(name, None)
        sys.modules.update(hidden)


# The standard library's stubs disagree with each other about SourceLoader.
class _Importer(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    def __init__(self, modules: Mapping[str, Module]) -> None:
        self._modules, self._sources = modules, dict(modules.values())
        self.names = {
            name.rsplit(".", cut)[0] for name in modules for cut in range(name.count(".") + 1)
        }

    def find_spec(self, name: str, *_: Any, **__: Any) -> ModuleSpec | None:
        if name in self._modules:
            return spec_from_file_location(name, self.get_filename(name), loader=self)
        # A folder with no __init__.py.
        return ModuleSpec(name, None, is_package=True) if name in self.names else None

    def get_filename(self, name: str) -> str:
        return self._modules[name].file

    def get_data(self, path: str) -> bytes:
        return self._sources[path] if path in self._sources else Path(path).read_bytes()


def _homes(package: str, roots: list[Path]) -> list[Path]:
    """The import roots that may hold the files of a top-level package."""
    if package in ("driftrl", "__main__") or package in sys.stdlib_module_names:
        return []
    for root in roots:
        if _file_of([package], [root]):
            return [root]
    # An editable install may be on no path.
    with suppress(ImportError, ValueError):
        if (spec := find_spec(package)) and spec.has_location and spec.origin:
            return [Path(spec.origin).parents[bool(spec.submodule_search_locations)]]
    return roots


def _file_of(words: list[str], roots: list[Path]) -> Path | None:
    stem = "/".join(words)
    places = (root / name for root in roots for name in (f"{stem}/__init__.py", f"{stem}.py"))
    return next(filter(Path.is_file, places), None)


def _is_installed(root: Path) -> bool:
    return root.name in ("site-packages", "dist-packages")


def _imports_in(source: bytes, package: str) -> Iterable[str]:
    try:
        return [meant for _, meant in imports_in(ast.parse(source), package)]
    except (SyntaxError, ValueError):
        return ()  # Importing it will say what is wrong.
