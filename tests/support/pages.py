"""The code on a page of the docs, run as a reader would paste it."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[2]
README = ROOT / "README.md"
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


# A block that starts with this comment is a file, and no part of the page's script.
SAVED = re.compile(r"^```\w+\n# Save as (\S+)\n(.*?)^```", re.DOTALL | re.MULTILINE)


def code_of(page, language):
    return _code_in(page.read_text("utf-8"), language)


def _code_in(text, language):
    pattern = rf"^```{language}\n(.*?)^```"
    return "\n".join(re.findall(pattern, text, re.DOTALL | re.MULTILINE))


def run(*command, folder):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def run_python_of(page, python, folder):
    saved = dict(SAVED.findall(text := page.read_text("utf-8")))
    script = SERVICE + _code_in(SAVED.sub("", text), "python")
    for name, text in (FILES | saved | {"page.py": script}).items():
        (folder / name).write_text(text, "utf-8")
    run(python, "page.py", folder=folder)
