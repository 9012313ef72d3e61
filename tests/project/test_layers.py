import re

import pytest
from support.pages import ROOT

PACKAGE = ROOT / "src/driftrl"
LAYERS = [
    "core",
    "jit io",
    "mdp",
    "systems",
    "envs agents",
    "live",
    "evaluation",
    "gym",
    "studies",
    "report",
    "cli",
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names.split()}


@pytest.mark.parametrize("name", sorted(file.parent.name for file in PACKAGE.glob("*/__init__.py")))
def test_imports_run_one_way(name):
    source = "\n".join(file.read_text("utf-8") for file in (PACKAGE / name).rglob("*.py"))
    imported = set(re.findall(r"^\s*(?:from|import) driftrl\.(\w+)", source, re.MULTILINE))
    assert {other for other in imported - {name} if LEVEL[other] >= LEVEL[name]} == set()
