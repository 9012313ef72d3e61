"""The cost of a Controller's `decide` plus `observe`, its longest pauses, and its memory.

The figures for video need the traces: under benchmarks/traces, or in the folder given.
"""

import subprocess
import sys
import time
from itertools import islice
from pathlib import Path

import numpy as np
from timing import Verdicts, best_seconds, resident_megabytes

import driftrl

CONTROL = Path(__file__).resolve().parents[1] / "control"
sys.path.append(str(CONTROL))
import plants  # noqa: E402
import rivals  # noqa: E402
import video  # noqa: E402

BATCHES, BATCH = 10, 20_000
FIRST_DECISION = """
import sys, pathlib, driftrl, video
sizes = video.read_sizes(pathlib.Path(sys.argv[1]))
driftrl.Controller(video.video_system(sizes)).decide(video.START)
"""


class Timed:
    """A player that keeps the microseconds that each of its steps took."""

    def __init__(self, player):
        self.player, self.micros = player, []

    def decide(self, *arguments, **options):
        began = time.perf_counter()
        decision = self.player.decide(*arguments, **options)
        self.deciding = time.perf_counter() - began
        return decision

    def observe(self, *arguments):
        began = time.perf_counter()
        self.player.observe(*arguments)
        self.micros.append(1e6 * (self.deciding + time.perf_counter() - began))


def adaptive_micros(env):
    run = driftrl.compare(env, "adaptive", seeds=1, oracle=False, trajectories=True).runs[0]
    experience = run.trajectory.tolist()
    agent = driftrl.make_agent(
        n_states=env.n_states, n_actions=env.n_actions, reward_range=env.reward_range
    )

    def replay():
        for state, action, reward, next_state in experience:
            agent.act(state)
            agent.observe(state, action, reward, next_state)

    return 1e6 * best_seconds(replay, 2) / len(experience)


def autoscale(verdicts):
    env, random = driftrl.make_env("autoscale"), np.random.default_rng(0)
    timed, memory = Timed(driftrl.Controller(env.system, period=plants.LOAD_PERIOD)), []
    for steps in np.arange(BATCHES * BATCH).reshape(BATCHES, BATCH):
        day = np.sin(2 * np.pi * steps / plants.LOAD_PERIOD)
        loads = (4 + 2.5 * day) * np.exp(random.normal(0, 0.05, BATCH))
        timed.micros.clear()
        plants.play(timed, env.system, {"replicas": 5}, loads)
        memory.append(resident_megabytes())
    ours, theirs = np.mean(timed.micros), adaptive_micros(env)
    print(f"autoscale, mean µs a step: Controller {ours:.1f}, adaptive {theirs:.1f}")
    verdicts.at_most("autoscale, times a step of adaptive", ours / theirs, 20)
    verdicts.at_most(
        f"MB gained in the second half of {BATCHES * BATCH:,} steps",
        memory[-1] - memory[BATCHES // 2 - 1],
        1,
    )


def longest_step_seconds(stocks, orders, steps):
    def sell(stock, action, demand):
        left = max(stock - demand, 0)
        return -left - 4 * max(demand - stock, 0), {"stock": min(left + action, stocks - 1)}

    shop = driftrl.System({"stock": range(stocks)}, range(orders), inputs=["demand"], step=sell)
    means = orders / 3 * (1 + np.sin(2 * np.pi * np.arange(steps) / 24) / 2)
    timed = Timed(driftrl.Controller(shop))
    plants.play(timed, shop, {"stock": 0}, np.random.default_rng(0).poisson(means))
    return max(timed.micros) / 1e6


def million_pairs(verdicts):
    longest_step_seconds(20, 10, 600)  # compiles
    verdicts.at_most(
        "a million pairs, longest step in seconds", longest_step_seconds(2000, 500, 600), 2
    )


def videos(verdicts, traces, count=None):
    sizes = video.read_sizes(traces)
    links = dict(islice(video.read_links(traces, "test").items(), count))
    system = video.video_system(sizes)
    video.play_videos(driftrl.Controller(system), sizes, dict(islice(links.items(), 1)))  # compiles
    ours, theirs = Timed(driftrl.Controller(system)), Timed(rivals.RobustMPC(sizes))
    for player in ours, theirs:
        video.play_videos(player, sizes, links)
    steady, mpc = np.mean(ours.micros[len(ours.micros) // 2 :]), np.mean(theirs.micros)
    print(
        f"video, µs a step: Controller {steady:.0f} over the second half (median "
        f"{np.median(ours.micros):.0f}), {np.mean(ours.micros):.0f} with all its tabulation; "
        f"RobustMPC {mpc:.0f}"
    )
    verdicts.at_most("video, times a step of RobustMPC", np.mean(ours.micros) / mpc, 0.5)
    first = [sys.executable, "-c", FIRST_DECISION, traces.resolve()]
    seconds = best_seconds(lambda: subprocess.run(first, cwd=CONTROL, check=True), 1)
    verdicts.at_most("video, seconds from starting Python to the first decision", seconds, 10)


if __name__ == "__main__":
    verdicts, traces = Verdicts(), Path(sys.argv[1]) if sys.argv[1:] else CONTROL.parent / "traces"
    autoscale(verdicts)
    million_pairs(verdicts)
    if (traces / "video").is_dir():
        videos(verdicts, traces)
    else:
        print(f"video is left out, because {traces / 'video'} does not exist")
    sys.exit(verdicts.missed)
