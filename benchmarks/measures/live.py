"""The cost of a live `act` plus `observe` of `adaptive`, and its memory over ten million steps."""

import sys
import time

import numpy as np
from timing import Verdicts, resident_megabytes

import driftrl

BATCHES, BATCH = 10, 1_000_000


# Real experience, replayed, so that the time of an environment is not counted.
env = driftrl.make_env("cell-sleep")
run = driftrl.compare(env, "adaptive", seeds=1, oracle=False, trajectories=True).runs[0]
experience = run.trajectory.tolist()
agent = driftrl.make_agent(n_states=env.n_states, n_actions=env.n_actions)
nanoseconds, clock, memory = np.zeros(BATCH, np.int64), time.perf_counter_ns, []
for _ in range(BATCHES):
    for step in range(BATCH):
        state, action, reward, next_state = experience[step % len(experience)]
        began = clock()
        agent.act(state)
        agent.observe(state, action, reward, next_state)
        nanoseconds[step] = clock() - began
    memory.append(resident_megabytes())

median, tail = np.percentile(nanoseconds, [50, 99.9]) / 1000
verdicts = Verdicts()
verdicts.at_most("act plus observe, median µs", median, 5)
print(f"99.9th percentile: {tail:.1f} µs")
verdicts.at_most("MB gained between steps 10⁶ and 10⁷", memory[-1] - memory[0], 1)
sys.exit(verdicts.missed)
