import inspect
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import driftrl
from driftrl.live.saving import stored_checksum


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
    assert len(list(saved.parent.iterdir())) > 1
    assert in_new_process("agent.save(sys.argv[1] + '.new')", saved).returncode == 0
    assert sorted(file.name for file in saved.parent.iterdir()) == ["agent.npz", "agent.npz.new"]


def test_a_file_that_is_not_the_agents_own_survives(saved, tmp_path):
    (tmp_path / "log.csv").write_text("state,action")
    np.savez(tmp_path / "model.npz", rewards=[1])
    agent = driftrl.make_agent(n_states=3, n_actions=2)
    for name, message in [("log.csv", "not a"), ("model.npz", "not a"), ("agent.npz", "another")]:
        before = (tmp_path / name).read_bytes()
        with pytest.raises(driftrl.InputError, match=f"{message}.*overwrite=True"):
            agent.save(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
        agent.save(tmp_path / name, overwrite=True)
        assert driftrl.load_agent(tmp_path / name).steps == 0


def test_an_agent_and_its_copies_save_freely_over_their_own_files(saved, tmp_path):
    agent, spare = driftrl.load_agent(saved), tmp_path / "spare"
    spare.touch()
    for step, path in enumerate([saved, spare, saved, spare]):
        agent = pickle.loads(pickle.dumps(agent))
        play(agent, step, step + 1)
        agent.save(path)
    assert (driftrl.load_agent(saved).steps, driftrl.load_agent(spare).steps) == (253, 254)


def test_saving_what_the_file_already_holds_loses_nothing(saved):
    twin = driftrl.make_agent(n_states=3, n_actions=2, seed=5)
    play(twin, 0, 250)
    twin.save(saved)
    twin.advance(1)
    twin.save(saved)
    assert driftrl.load_agent(saved).steps == 251


def test_of_rivals_that_save_one_file_at_once_only_one_succeeds(saved):
    rivals, start = [driftrl.load_agent(saved) for _ in range(6)], threading.Barrier(6)

    def teach_and_save(number):
        rivals[number].advance(number + 1)
        start.wait()
        rivals[number].save(saved)

    with ThreadPoolExecutor(6) as pool:
        errors = [each.exception() for each in [pool.submit(teach_and_save, n) for n in range(6)]]
    assert sum("changed by someone else" in str(error) for error in errors) == 5
    assert driftrl.load_agent(saved).steps == 251 + errors.index(None)
    assert list(saved.parent.iterdir()) == [saved]


def test_a_save_by_another_process_is_not_dropped(saved):
    agent = driftrl.load_agent(saved)
    assert in_new_process("agent.advance(7)\nagent.save(sys.argv[1])", saved).returncode == 0
    with pytest.raises(driftrl.InputError, match="changed by someone else"):
        agent.save(saved)
    assert driftrl.load_agent(saved).steps == 257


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


@pytest.mark.parametrize("name", ["adaptive", "adaptive:period=24", "ucrl2", "q-learning"])
def test_a_files_size_follows_what_was_learned(name, tmp_path):
    agent = driftrl.make_agent(name, 2000, 10)
    agent.save(tmp_path / "agent.npz")
    untrained = (tmp_path / "agent.npz").stat().st_size
    assert untrained < 200_000
    for state in range(50):
        agent.observe(state, state % 10, 0.5, state + 1)
    agent.save(tmp_path / "agent.npz")
    assert untrained < (tmp_path / "agent.npz").stat().st_size < untrained + 50 * 6000
    driftrl.load_agent(tmp_path / "agent.npz").save(tmp_path / "again.npz")
    assert stored_checksum(tmp_path / "again.npz") == stored_checksum(tmp_path / "agent.npz")
