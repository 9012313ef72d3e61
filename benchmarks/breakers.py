"""What the default agent does on the problems that were built to break it.

    python benchmarks/breakers.py [scores] [traces] [quickness] [alarms] [gain] [--seeds 10]

`suite.toml` sets it against rivals. This runs it alone, which takes a minute or two, and adds the
measures that are not scores.
"""

import argparse
import tomllib
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import driftrl

HERE = Path(__file__).parent
RATES, RUNS = (0.001, 0.005, 0.03, 0.15, 0.5, 0.9), 100


def scores(seeds: int, study: str = "suite.toml") -> None:
    for experiment in tomllib.loads((HERE / study).read_text("utf-8"))["experiments"]:
        for spec in experiment["envs"]:
            env, horizon = spec.replace("trace=", f"trace={HERE}/"), experiment.get("horizon")
            found = driftrl.compare(env, "adaptive", seeds=seeds, horizon=horizon, workers=1)
            score, regret = found["adaptive"].estimate("score"), found["adaptive"].regret
            print(f"{score.mean:6.3f} ± {score.margin:.3f}  regret {regret:9,.0f}  {spec}")


def traces(seeds: int) -> None:
    scores(seeds, "traces.toml")


def best_share(spec: str, first: int, last: int, seed: int) -> float:
    env = driftrl.make_env(spec)
    best = env.path(last, seed).model(0).rewards.argmax(1)
    found = driftrl.compare(env, "adaptive", horizon=last, seeds=[seed], trajectories=True)
    steps = found.runs[0].trajectory[first:]
    return float(np.mean(steps["action"] == best[steps["state"]]))


def quickness(seeds: int) -> None:
    for spec, first, last in (("spike", 1000, 3000), ("loose", 0, 2000), ("loose:top=1", 0, 2000)):
        share = np.mean([best_share(spec, first, last, seed) for seed in range(seeds)])
        print(f"{spec}: the best action in {share:.1%} of steps {first:,} to {last:,}")


def fitted(rows: object, **sizes: int) -> driftrl.Agent:
    with warnings.catch_warnings(action="ignore"):
        log = pd.DataFrame(rows, columns=["state", "action", "reward", "next_state"])
        return driftrl.fit(log, **sizes)


def alarms(_: int) -> None:
    for rate in RATES:
        count = 0
        for seed in range(RUNS):
            action, luck = np.random.default_rng(seed).random((2, 10_000))
            rows = np.stack([0 * action, action < 0.5, luck < rate, 0 * action], 1).astype(int)
            count += bool(fitted(rows, n_states=1, n_actions=2).inspect().changes)
        print(
            f"rewards at the rate {rate}: a false alarm in {count} of {RUNS} runs of 10,000 steps"
        )


def scaled_service(policy: np.ndarray, noise: float, seed: int) -> list[tuple[float, ...]]:
    """`autoscale` seen through five bins of utilisation, which hide the number of replicas."""
    random, replicas, state, rows = np.random.default_rng(seed), 5, 2, []
    day = np.sin(2 * np.pi * np.arange(30_000) / 288)
    for load in ((4 + 3 * day) * random.lognormal(0, 0.1, len(day))).tolist():
        action = int(random.integers(3) if random.random() < noise else policy[state])
        wanted = min(10, max(1, replicas + action - 1))
        over = load - min(replicas, wanted)
        cost = wanted + (20 + 10 * min(over, 3)) * (over > 0)
        rows.append((state, action, -cost, state := min(4, int(5 * load / wanted))))
        replicas = wanted
    return rows


def gain(seeds: int) -> None:
    cases: dict[str, list[bool | None]] = {}
    for seed in range(seeds):
        for noise in (0.05, 1.0):
            agent = fitted(scaled_service(np.array([0, 0, 0, 1, 2]), noise, seed))
            earned = np.mean([row[2] for row in scaled_service(agent.policy, 0.0, seed)])
            bounds = agent.gain_interval
            found = cases.setdefault(f"hidden replicas, {noise:.0%} random actions", [])
            found.append(bounds and bool(bounds[0] <= earned <= bounds[1]))
    for seed in range(10 * seeds):
        for steps in (300, 3000):
            env = driftrl.make_env("switching:changes=0")
            run = driftrl.compare(
                env, "q-learning:epsilon=1", horizon=steps, seeds=[seed], trajectories=True
            )
            agent = fitted(run.runs[0].trajectory, n_states=5, n_actions=3)
            model, chosen = env.path(steps, seed).model(0), (np.arange(5), agent.policy)
            own = driftrl.MDP(
                model.dense_transitions()[chosen][:, None], model.rewards[chosen][:, None]
            )
            earned, bounds = driftrl.solve(own).gain[0], agent.gain_interval
            found = cases.setdefault(f"one fixed model, {steps:,} random steps", [])
            found.append(bounds and bool(bounds[0] <= earned <= bounds[1]))
    for name, found in cases.items():
        counts = (found.count(each) for each in (True, False, None))
        print("{}: covered {}, missed {}, withheld {}".format(name, *counts))


def main() -> None:
    measures = {each.__name__: each for each in (scores, traces, quickness, alarms, gain)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measures", nargs="*", default=[*measures.keys() - {"traces"}])
    parser.add_argument("--seeds", type=int, default=10)
    given = parser.parse_args()
    for name in sorted(given.measures):
        measures[name](given.seeds)


if __name__ == "__main__":
    main()
