import inspect
import signal
import subprocess
import sys

import numpy as np
import pytest

import driftrl


def play(agent, first, last):
    import random

    actions = []
    for step in range(first, last):
        actions.append(agent.act(step % 3))
        reward = random.Random(step).random() * (1 + actions[-1]) / 2
        agent.observe(step % 3, actions[-1], reward, (step + 1) % 3)
    return actions


@pytest.fixture
def saved(tmp_path):
    agent = driftrl.make_agent(n_states=3, n_actions=2, seed=5)
    play(agent, 0, 250)
    agent.save(tmp_path / "agent.npz")
    return tmp_path / "agent.npz"


def in_new_process(code, path):
    opening = "import sys\nfrom driftrl.live.agent import load_agent\n"
    script = f"{opening}agent = load_agent(sys.argv[1])\n{code}"
    return subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)


def test_a_new_process_takes_the_same_actions(saved):
    unbroken = play(driftrl.make_agent(n_states=3, n_actions=2, seed=5), 0, 1000)
    done = in_new_process(f"{inspect.getsource(play)}\nprint(play(agent, 250, 1000))", saved)
    assert done.stdout == f"{unbroken[250:]}\n", done.stderr


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_kill_during_save_leaves_the_previous_file_whole(saved):
    before = saved.read_bytes()
    die_part_way = """
import os, signal, numpy
write = numpy.savez
def savez(file, **arrays):
    write(file, **dict(list(arrays.items())[:5]))
    file.flush()
    os.kill(os.getpid(), signal.SIGKILL)
numpy.savez = savez
agent.save(sys.argv[1])
"""
    assert in_new_process(die_part_way, saved).returncode == -signal.SIGKILL
    assert saved.read_bytes() == before


@pytest.mark.parametrize("share", [0, 0.1, 0.5, 0.999])
def test_a_truncated_file_is_refused(saved, share):
    saved.write_bytes(saved.read_bytes()[: int(share * saved.stat().st_size)])
    with pytest.raises(driftrl.InputError, match="truncated"):
        driftrl.load_agent(saved)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "model"}, "not a driftrl agent file"),
        ({"version": 99}, "newer driftrl"),
        ({"array0": np.ones((9, 9), bool)}, "edited"),
        ({"array0": np.array([{}])}, "pickled"),
    ],
)
def test_a_foreign_newer_or_edited_file_is_refused(saved, change, message):
    with np.load(saved) as archive:
        arrays = dict(archive)
    np.savez(saved, **arrays | change)
    with pytest.raises(driftrl.InputError, match=message):
        driftrl.load_agent(saved)
