"""Study files, users' agents and real processes, for the tests of studies."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import psutil

PATIENCE = 180
SMALL = {"horizon": 200, "seeds": 2, "envs": ["riverswim"], "agents": ["uniform"]}
TRACE = "load\n5\n1\n9\n4\n7\n2\n8\n3\n"
# One state. The first action pays 0.25 and the second 0.75.
MODEL = "state,action,next_state,probability,reward\n0,0,0,1,0.25\n0,1,0,1,0.75\n"
AGENTS = """
import os, sys, time
from pathlib import Path
from habits import ACTION

class Fixed:
    def __init__(self, action=ACTION, nap=0.0):
        self.action = action
        time.sleep(nap)
    def act(self, state):
        return self.action
    def observe(self, state, action, reward, next_state):
        pass

class Fragile(Fixed):
    def __init__(self, how):
        super().__init__()
        print("noise on standard output")
        if not Path("mended").exists():
            if how == "crash":
                os._exit(7)
            if how == "exit":
                sys.exit("gave up")
            raise RuntimeError("broken \\udcff")

class Stuck(Fixed):
    def act(self, state):
        Path("stuck").touch()
        time.sleep(1000)
"""


def write_inputs(folder, action=0):
    folder.mkdir(exist_ok=True)
    files = {"load.csv": TRACE, "model.csv": MODEL, "mine.py": AGENTS}
    for name, text in (files | {"habits.py": f"ACTION = {action}\n"}).items():
        (folder / name).write_text(text)


def write_study(folder, **keys):
    file = folder / "study.toml"
    file.write_text("".join(f"{key} = {_toml(value)}\n" for key, value in (SMALL | keys).items()))
    return file


def _toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {_toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(_toml, value))}]" if isinstance(value, list) else json.dumps(value)


@contextmanager
def started(module, *arguments, **options):
    """A Python process that does not outlive the block."""
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def query(folder, statement):
    with closing(sqlite3.connect(folder / "results.sqlite")) as database:
        return database.execute(statement).fetchall()


def count_runs(folder):
    if not (folder / "results.sqlite").exists() or not query(folder, "PRAGMA user_version")[0][0]:
        return 0
    return query(folder, "SELECT count(*) FROM runs")[0][0]
