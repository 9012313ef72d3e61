"""The Python in the README and the docs runs, page by page, as a reader would paste it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# What the pages assume that a reader already has.
FILES = {
    "load.csv": "hour,requests\n0,5\n1,7\n2,6\n",
    "log.csv": "state,action,reward,next_state\n0,off,-1,3\n3,high,-4,0\n",
}
SERVICE = """
class service:
    is_running = iter([True, True, False]).__next__
    state = lambda: 3
    apply = lambda action: -2.0
"""


def python_of(page):
    return "\n".join(
        re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    )


@pytest.mark.parametrize("page", [*filter(python_of, PAGES)], ids=lambda page: page.name)
def test_the_python_on_a_page_runs(page, tmp_path):
    for name, text in (FILES | {"page.py": SERVICE + python_of(page)}).items():
        (tmp_path / name).write_text(text)
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
