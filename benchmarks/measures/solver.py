"""`solve` against pymdptoolbox and mdpsolver, set-up included, and at 100,000 states."""

import json
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

import numpy as np
from scipy import sparse
from timing import Verdicts, best_seconds

import driftrl

HERE = Path(__file__).resolve().parent
PEER_HOME = HERE.parents[1] / ".peers" / "solvers"
PEER_PACKAGES = ["pymdptoolbox==4.0b3", "mdpsolver==0.10.2"]

verdicts = Verdicts()


def arrays(n_states: int) -> tuple[sparse.csr_array, np.ndarray]:
    spec = f"switching:n_states={n_states},n_actions=10,successors=5"
    model = driftrl.make_env(spec).path().model(0)
    return sparse.csr_array((model.probability, model.next_state, model.starts)), model.rewards


def solve(transitions: sparse.csr_array, rewards: np.ndarray) -> float:
    return driftrl.solve(driftrl.MDP(transitions, rewards)).gain[0]


python = PEER_HOME / "bin" / "python"
if not python.exists():
    venv.create(PEER_HOME, with_pip=True)
subprocess.run([python, "-m", "pip", "install", "--quiet", *PEER_PACKAGES], check=True)

transitions, rewards = arrays(1000)
ours, gain = best_seconds(lambda: solve(transitions, rewards)), solve(transitions, rewards)
with tempfile.TemporaryDirectory() as folder:
    file = Path(folder) / "model.npz"
    np.savez(file, chances=transitions.data, successors=transitions.indices, rewards=rewards)
    printed = subprocess.check_output([python, HERE / "solver_peers.py", file], text=True)
print(f"1,000 states: driftrl takes {1000 * ours:.1f} ms, and finds the gain {gain:.6f}")
for name, (seconds, policy) in json.loads(printed.splitlines()[-1]).items():
    played = np.eye(10, dtype=bool)[policy]
    theirs = driftrl.solve(driftrl.MDP(transitions, rewards, played)).gain[0]
    print(f"{name} takes {1000 * seconds:.1f} ms, and its policy gains {theirs:.6f}")
    verdicts.at_least("its time over ours", seconds / ours, 1)

transitions, rewards = arrays(100_000)
print(f"100,000 states: {best_seconds(lambda: solve(transitions, rewards), 1):.2f} s")
sys.exit(verdicts.missed)
