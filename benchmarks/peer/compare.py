"""Speed and gain regret of driftrl and statisticalrl, side by side on the same models.

Speed is steps per second of one core's CPU time, with environment and planning included, and
imports, set-up and compilation excluded. Rewards carry no noise, which spares the peer a slow SciPy
draw per step. The row "limit" is the compiled loop with a fixed policy, which learns nothing.
The two UCRL3s differ, and so do the two IMED-RLs, for reasons given in
docs/reference/algorithms-stationary.md; "imed-rl-peer" is ours with the peer's index. Exits with
status 1
if a learner misses its required speed ratio.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import venv
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import driftrl
from driftrl.evaluation.statistics import estimate
from driftrl.evaluation.summary import with_margin

HERE = Path(__file__).resolve().parent
PEER_HOME = HERE.parents[1] / ".peers" / "statisticalrl"
PEER_PACKAGES = ["statisticalrl-learners==2.2507", "statisticalrl-environments==2.2507"]
DELTA = 0.05


class Match(NamedTuple):
    ours: str
    theirs: str
    required_ratio: float
    horizon: int = 100_000


LEARNERS = {
    "ucrl2": Match(f"ucrl2:delta={DELTA}", "UCRL2", 300),
    # The peer's logarithm has 18 where the paper has 6.
    "ucrl2b": Match(f"ucrl2b:delta={DELTA / 3}", "UCRL2B", 300),
    "ucrl3": Match(f"ucrl3:delta={DELTA}", "UCRL3", 100),
    "psrl": Match("psrl", "PSRL", 200),
    # The peer plans at every step, and would take minutes over one full run.
    "imed-rl": Match("imed-rl", "IMED_RL", 200, 4000),
    "imed-rl-peer": Match("imed-rl:index=statisticalrl", "IMED_RL", 200, 4000),
}
ENVIRONMENTS = {
    "riverswim": "riverswim:left_reward=0.005,noise=none",
    "random 20x10": "switching:n_states=20,n_actions=10,successors=5,changes=0,noise=none",
}


def install_peer():
    """The peer pins an old NumPy, so it cannot share our environment."""
    python = PEER_HOME / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not python.exists():
        venv.create(PEER_HOME, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *PEER_PACKAGES], check=True)
    return python


@cache
def run_peer(python, env, learner, horizon, seed):
    model = env.path(horizon, seed).average_model()
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "model.npz"
        np.savez(file, transitions=model.dense_transitions(), rewards=model.rewards)
        arguments = map(str, (file, learner, horizon, DELTA, seed))
        # Idle BLAS threads would be charged to the peer's CPU time.
        variables = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        command = [python, "-I", HERE / "peer_side.py", *arguments]
        output = subprocess.check_output(command, env=variables, text=True)
    return json.loads(output.splitlines()[-1])


def run_ours(env, agent, horizon, seeds):
    return driftrl.compare(
        env, [agent], horizon=horizon, seeds=seeds, workers=1, oracle=False, gain_regret=True
    )[agent]


def measure(python, env, match, horizon, seeds):
    """Our speed, the peer's speed, our regret and the peer's regret."""
    ours, seconds, regrets = run_ours(env, match.ours, horizon, seeds), 0.0, []
    for run in ours.runs:
        theirs = run_peer(python, env, match.theirs, horizon, run.seed)
        seconds += theirs["seconds"]
        regrets.append(run.yardsticks.total_gain - theirs["reward"])
    peer_speed = horizon * seeds / seconds
    return ours.steps_per_second, peer_speed, ours.estimate("gain_regret"), estimate(regrets)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--learner", action="append", choices=LEARNERS, help="default: all")
    parser.add_argument("--model", action="append", choices=ENVIRONMENTS, help="default: all")
    parser.add_argument("--seeds", type=int, default=2, help="10 compare regrets better")
    parser.add_argument("--horizon", type=int, help="default: 100,000, and 4,000 for IMED-RL")
    parser.add_argument("--peer-python", help="a Python that already has statisticalrl")
    options = parser.parse_args()
    python = options.peer_python or install_peer()
    layout, misses = "{:<14}{:<13}{:>13}{:>14}{:>8}{:>19}{:>19}", []
    print(f"{options.seeds} seeds, 95% intervals")
    print(layout.format("model", "learner", "steps/s", "peer's", "ratio", "regret", "peer's"))
    for label in options.model or ENVIRONMENTS:
        env = driftrl.make_env(ENVIRONMENTS[label])
        limit = run_ours(env, "hindsight-fixed", 100_000, options.seeds).steps_per_second
        print(layout.format(label, "limit", f"{limit:,.0f}", *[""] * 4).rstrip())
        for name in options.learner or LEARNERS:
            match = LEARNERS[name]
            speed, peer_speed, *regrets = measure(
                python, env, match, options.horizon or match.horizon, options.seeds
            )
            figures = [f"{each:,.0f}" for each in (speed, peer_speed, speed / peer_speed)]
            figures += [with_margin(regret, "gain_regret") for regret in regrets]
            print(layout.format(label, name, *figures), flush=True)
            if speed < match.required_ratio * peer_speed:
                misses.append(f"{name} on {label} is below {match.required_ratio} times the peer")
    if misses:
        sys.exit("\n".join(misses))


if __name__ == "__main__":
    main()
