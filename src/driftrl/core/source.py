"""The identity of this package's source, for stored results that must never outlive it."""

import ast
import hashlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import NamedTuple

_PACKAGE = Path(__file__).parents[1]
_FILES = {
    ".".join(file.relative_to(_PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    ): file
    for file in _PACKAGE.rglob("*.py")
}
# Read on import, so that an edit during a long session is not mistaken for the code that runs.
SOURCES = {name: file.read_bytes() for name, file in _FILES.items()}


# Each module here holds several unrelated agents, so its definitions count one by one.
_CATALOGUE = "driftrl.agents.recipes."


class _Meaning(NamedTuple):
    code: str
    uses: frozenset[str]


def source_digest(roots: Iterable[str], is_followed: Callable[[str, str], bool]) -> str:
    """Of these dotted names and all that they import, less comments, docstrings and layout.

    `is_followed(module, imported module)` says whether an import counts.
    """
    found: dict[str, str] = {}
    waiting = list(roots)
    while waiting:
        name = waiting.pop()
        module = _module_of(name)
        unit = name if module.startswith(_CATALOGUE) else module
        if module and unit not in found:
            found[unit], uses = _meaning(module, unit[len(module) + 1 :], SOURCES[module])
            waiting += [each for each in uses if is_followed(module, _module_of(each))]
            waiting.append(module.rpartition(".")[0])
    return hashlib.sha256(repr(sorted(found.items())).encode()).hexdigest()


def imports_in(tree: ast.AST, package: str) -> Iterator[tuple[str, str]]:
    """For each import at any depth, the name that it binds and the dotted name that it means."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield alias.asname or alias.name.partition(".")[0], alias.name
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:
                    yield alias.asname or alias.name, f"{base}.{alias.name}"


def _module_of(name: str) -> str:
    """Empty if the name is not ours."""
    return name if not name or name in SOURCES else _module_of(name.rpartition(".")[0])


@cache
def _meaning(module: str, definition: str, source: bytes) -> _Meaning:
    """Of one definition, or of the whole module if it has none of that name."""
    tree = _tree(source)
    package = module if _FILES[module].stem == "__init__" else module.rpartition(".")[0]
    imports = list(imports_in(tree, package))
    defined = set(map(_defined_by, tree.body)) - {None}
    if definition not in defined:
        return _Meaning(ast.unparse(tree), frozenset(meant for _, meant in imports))
    # A statement that defines nothing might change anything, so it always counts.
    statements = [
        each
        for each in tree.body
        if _defined_by(each) in (definition, None)
        and not isinstance(each, ast.Import | ast.ImportFrom)
    ]
    tree = ast.Module(statements, [])
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    used = [(bound, meant) for bound, meant in imports if bound in names]
    uses = {meant for _, meant in used} | {f"{module}.{name}" for name in names & defined}
    return _Meaning(f"{used}{ast.unparse(tree)}", frozenset(uses))


@cache
def _tree(source: bytes) -> ast.Module:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = list(filter(_runs, node.body))
    return tree


def _runs(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Constant()) | ast.If(ast.Name("TYPE_CHECKING"), orelse=[]):
            return False
    return True


def _defined_by(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name) | ast.ClassDef(name):
            return name
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return None
