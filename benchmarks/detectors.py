"""How often does each detector cry wolf, and how soon does it see a real change?

    python benchmarks/detectors.py

All watch the same uniformly random actions, so the figures are the detectors' own and do not depend
on how an agent explores. False alarms are counted in a world that never changes. The delay runs
from a change to the first alarm after it, in the runs that have one within `AFTER` steps.
"""

import numpy as np

import driftrl
from driftrl.agents.contract import kernels
from driftrl.agents.contract.learner import with_room
from driftrl.agents.contract.task import Task
from driftrl.agents.recipes.registry import recipe_for
from driftrl.core.arrays import records

SEEDS, CALM, BEFORE, AFTER = 20, 100_000, 20_000, 5_000
MASTER = f"master:horizon={CALM},diameter=1"
DETECTORS = [
    "detect+hoeffding",
    "detect+hoeffding:threshold=2",
    "detect+hoeffding:threshold=8",
    "r-bocpd-ucrl2",
    "r-bocpd-ucrl2:prior_scale=0.001",
    MASTER,
    f"{MASTER},test_scale=0.0001",
    "adaptive",
]
CHANGES = ("both", "rewards", "transitions", "one reward")


def experience(change: str | None, seed: int) -> np.ndarray:
    path = driftrl.make_env("switching:changes=1").path(horizon=2, seed=seed)
    old, new = path.model(0), path.model(1)
    rewards = np.array((new if change in ("both", "rewards") else old).rewards)
    if change == "one reward":
        rewards[0, 0] = (rewards[0, 0] + 0.5) % 1
    moves = new if change in ("both", "transitions") else old
    models = [old, driftrl.MDP(moves.dense_transitions(), rewards)]
    schedule = np.arange(BEFORE + AFTER) >= BEFORE if change else np.zeros(CALM, int)
    env = driftrl.Environment(models, schedule, noise="bernoulli")
    results = driftrl.compare(env, "uniform", seeds=[seed], oracle=False, trajectories=True)
    return results.runs[0].trajectory


def alarms(spec: str, steps: np.ndarray, seed: int) -> tuple[int, float]:
    """The number of alarms, and the delay of the first from step `BEFORE` on."""
    learner = recipe_for(spec).build(Task(spec, np.ones((5, 3), bool), (0.0, 1.0), seed))
    whole = np.int64
    rows = records(len(steps), state=whole, action=whole, reward=float, next_state=whole, gap=whole)
    for column in steps.dtype.names:
        rows[column] = steps[column]
    done, earlier, delay = 0, 0, np.inf
    while done < len(rows):
        # Step by step while waiting, since a report may be dated back to where the change began.
        is_waiting = BEFORE <= done < BEFORE + AFTER and delay == np.inf and len(rows) < CALM
        last = BEFORE if done < BEFORE else done + 1 if is_waiting else len(rows)
        learner = with_room(learner) if learner.is_full() else learner
        done += kernels.replay(learner, rows[done:last], (0.0, 1.0))
        count = alarms_so_far(learner)
        if done <= BEFORE:
            earlier = count
        elif is_waiting and count > earlier:
            delay = done - BEFORE
    return count, delay


def alarms_so_far(learner) -> int:
    if hasattr(learner, "schedule"):
        return int(learner.schedule.firings.sum())
    if hasattr(learner, "memory"):
        return int(learner.memory.clock[0]["alarms"])
    return len(learner.details((0.0, 1.0))["changes"])  # what `agent.inspect()` shows


def main() -> None:
    logs = {kind: [experience(kind, seed) for seed in range(SEEDS)] for kind in (None, *CHANGES)}
    print(f"| Detector | False alarms per {CALM:,} steps | {' | '.join(CHANGES)} |")
    print("|---" * (2 + len(CHANGES)) + "|")
    for spec in DETECTORS:
        cells = []
        for kind, runs in logs.items():
            counts, delays = np.array([alarms(spec, run, seed) for seed, run in enumerate(runs)]).T
            seen = delays[np.isfinite(delays)]
            median = f"{np.median(seen):,.0f}" if len(seen) else "-"
            cells.append(f"{median} ({len(seen)}/{SEEDS})" if kind else f"{counts.mean():.2f}")
        print(f"| `{spec}` | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
