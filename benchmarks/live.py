"""The cost of a live `act` plus `observe` of `adaptive`, and its memory over ten million steps.

python benchmarks/live.py
"""

import resource
import time
from pathlib import Path

import numpy as np

import driftrl

STEPS, BATCH = 10_000_000, 1_000_000


def resident_megabytes() -> float:
    """Current and not peak memory, which compiling would set. Linux only."""
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def main() -> None:
    # Real experience, replayed, so that the time of an environment is not counted.
    env = driftrl.make_env("cell-sleep")
    run = driftrl.compare(env, "adaptive", seeds=1, oracle=False, trajectories=True).runs[0]
    experience = run.trajectory.tolist()
    agent = driftrl.make_agent(n_states=env.n_states, n_actions=env.n_actions)
    nanoseconds, clock = np.zeros(BATCH, np.int64), time.perf_counter_ns
    for batch in range(1, STEPS // BATCH + 1):
        for step in range(BATCH):
            state, action, reward, next_state = experience[step % len(experience)]
            began = clock()
            agent.act(state)
            agent.observe(state, action, reward, next_state)
            nanoseconds[step] = clock() - began
        median, tail = np.percentile(nanoseconds, [50, 99.9]) / 1000
        if batch in (1, STEPS // BATCH):
            print(
                f"after {batch * BATCH:,} steps: median {median:.2f} µs, "
                f"99.9th percentile {tail:.2f} µs, memory {resident_megabytes():.1f} MB"
            )


if __name__ == "__main__":
    main()
