"""Does a long calm make `adaptive` slow to react?

    python benchmarks/long_calm.py

Regret over the 50,000 steps after a switch, for a short calm and a long one before it.
"""

import numpy as np

import driftrl
from driftrl.evaluation.statistics import estimate

SEEDS, AFTER = 40, 50_000
CALMS = (10_000, 1_000_000)
CASES = {"every pair is redrawn": "switching:changes=1", "unplayed actions improve": "sleeper"}


def regret_after(spec: str, calm: int, seed: int) -> float:
    path = driftrl.make_env(spec).path(horizon=2, seed=seed)
    before, after = path.model(0), path.model(1)
    env = driftrl.Environment([before, after], np.arange(calm + AFTER) >= calm, noise="bernoulli")
    results = driftrl.compare(env, "adaptive", seeds=[seed], oracle=False, trajectories=True)
    steps = results.runs[0].trajectory[calm:]
    earned = after.rewards[steps["state"], steps["action"]].sum()
    return float(AFTER * driftrl.solve(after).gain[0] - earned)


def main() -> None:
    for label, spec in CASES.items():
        short, long = (
            estimate(regret_after(spec, calm, seed) for seed in range(SEEDS)) for calm in CALMS
        )
        print(
            f"{label}: {short.mean:.0f} ± {short.margin:.0f} after {CALMS[0]:,} calm steps, "
            f"{long.mean:.0f} ± {long.margin:.0f} after {CALMS[1]:,}; "
            f"ratio {long.mean / short.mean:.2f}"
        )


if __name__ == "__main__":
    main()
