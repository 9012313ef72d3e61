"""What only a real process shows: imports, signals, terminals and pipes."""

import os
import select
import signal
import subprocess
import sys

import pytest

pty = pytest.importorskip("pty", reason="needs POSIX terminals and signals")
DRIFTRL = [sys.executable, "-m", "driftrl"]
PATIENCE = 120


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "driftrl", "compare", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"numpy", "numba", "scipy", "matplotlib", "rich"}


@pytest.mark.parametrize("phase", [b"Compiling", b"Running"])
def test_ctrl_c_leaves_no_traceback_and_a_visible_cursor(phase):
    terminal, its_end = pty.openpty()
    endless = "--horizon", "1e6", "--seeds", "100000", "--no-oracle"
    command = [*DRIFTRL, "compare", "--agent", "uniform", *endless]
    variables = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=its_end, env=variables) as child:
        try:
            shown = b""
            while phase not in shown:
                assert select.select([terminal], [], [], PATIENCE)[0], shown
                shown += os.read(terminal, 4096)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=PATIENCE)[0] == b""
            while select.select([terminal], [], [], 0)[0]:
                shown += os.read(terminal, 4096)
        finally:
            child.kill()
            os.close(terminal)
            os.close(its_end)
    assert child.returncode == -signal.SIGINT
    assert b"Traceback" not in shown
    assert b"\x1b[?25l" not in shown


def test_a_closed_pipe_is_quiet_and_the_files_are_still_written(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*DRIFTRL, "compare", "--agent", "uniform", "--horizon", "50", "--out", tmp_path]
    ran = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (1, b"")
    assert (tmp_path / "report.html").exists()
