"""Cold starts, and the slowest agents, side by side with the first release."""

import os
import subprocess
import sys
import tempfile
import time

from history import both_sources
from timing import Verdicts, command

LIVE = "a = driftrl.make_agent(n_states=3, n_actions=2); a.observe(0, a.act(0), 0.5, 1)"
FIT = """
import pandas
log = pandas.DataFrame({"state": [0, 1], "action": 0, "reward": 0.5, "next_state": [1, 0]})
driftrl.fit(log, n_states=2, n_actions=1, reward_range=(0, 1))
"""
RANDOM = "switching:n_states=20,n_actions=10,successors=5,changes=0,noise=none"
# The environment, and the least ratio of today's speed to the first release's.
AGENTS = {"psrl": (RANDOM, 2), "ucrl3": (RANDOM, 2), "adaptive": ("drift", 1.5)}


def seconds_of(program: str, variables: dict[str, str]) -> float:
    began = time.perf_counter()
    subprocess.run(
        [sys.executable, "-c", f"import driftrl\n{program}"], env=os.environ | variables, check=True
    )
    return time.perf_counter() - began


def figures_of(source: str) -> dict[str, float]:
    """Seconds for the starts, and millions of steps a second for the agents."""
    with tempfile.TemporaryDirectory() as cache, tempfile.TemporaryDirectory() as other:
        variables = {"PYTHONPATH": source, "NUMBA_CACHE_DIR": cache}
        command("list", **variables)  # Python's own bytecode is there after any installation.
        found = {"a live agent, cold": seconds_of(LIVE, variables)}
        found["then a first fit"] = seconds_of(FIT, variables)
        variables["NUMBA_CACHE_DIR"] = other
        found["driftrl compare, cold"] = command("compare", **variables).seconds
        for agent, (env, _) in AGENTS.items():
            line = f"compare {env} --agent {agent} --seeds 20 --workers 1 --no-oracle --json"
            found[agent] = command(line, **variables).json["agents"][0]["steps_per_second"] / 1e6
    return found


with tempfile.TemporaryDirectory() as scratch:
    then, now = (figures_of(str(each)) for each in both_sources(scratch).values())
verdicts = Verdicts()
for name in now:
    what = f"{name}: {now[name]:.3g} against {then[name]:.3g}, a ratio of"
    if name in AGENTS:
        verdicts.at_least(what, now[name] / then[name], AGENTS[name][1])
    else:
        verdicts.at_most(what, now[name] / then[name], 1)
sys.exit(verdicts.missed)
