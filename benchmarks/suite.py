"""Every agent on every environment of the suite, with each rival also tuned per environment.

    python benchmarks/suite.py [--traces FOLDER] [--only ENV]...

Tuning is a grid search on seeds that no reported run uses. On a trace it is still in-sample.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

import driftrl
from driftrl.core.settings import format_spec
from driftrl.evaluation.compare import recipes_for
from driftrl.evaluation.threads import checked_workers, in_threads
from driftrl.evaluation.trial import Trials

SEEDS, TUNING_SEEDS = 20, 3
ENVIRONMENTS = [
    "drift",
    "drift:step=0.002",
    "drift:n_states=20,n_actions=10",
    "switching",
    "riverswim",
    "riverswim:changes=4",
    "periodic",
    *("sleeper", "rewiring", "moving-goal", "storm", "faint"),
    *("jolts", "patchy", "flicker", "hidden-prize", "long-haul"),
]
TRACES = ["nab/rds_cpu_utilization_cc0c53.csv", "nab/nyc_taxi.csv"]
SCALES = [0.0001, 0.001, 0.01]
RESTARTING = {"widening": ["zero"], "variation": [0.01, 0.1, 0.5, 3, 15]}
GRIDS: dict[str, dict[str, list[object]]] = {
    "q-learning": {
        "epsilon": [0.01, 0.03, 0.1, 0.2],
        "step_size": [0.03, 0.1, 0.3, 0.6],
        "discount": [0.5, 0.9, 0.99],
        "optimism": [0, 1],
    },
    "vb-ucrl": {**RESTARTING, "confidence_scale": [0.0005, 0.002, 0.01, 0.05]},
    "var-ucrl": {**RESTARTING, "confidence_scale": [0.00001, *SCALES[:2]]},
    "sw-ucrl": {
        "window": [100, 300, 1000, 3000, 10_000, 30_000],
        "confidence_scale": [0.00001, *SCALES],
    },
    "ucrl2-restarts": {"every": [1000, 5000, 20_000], "confidence_scale": [*SCALES]},
    "ucrl2": {"confidence_scale": [*SCALES, 0.1]},
    "ucrl2b": {"confidence_scale": [*SCALES, 0.1]},
}


def tuned_rivals(env: driftrl.Environment) -> list[str]:
    candidates = {
        name: [
            format_spec(name, dict(zip(grid, point, strict=True)))
            for point in itertools.product(*grid.values())
        ]
        for name, grid in GRIDS.items()
    }
    recipes = recipes_for(itertools.chain(*candidates.values()))
    trials = Trials(env, env.checked_horizon(None), oracle=False)
    jobs = range(-TUNING_SEEDS, 0)
    finished = in_threads(lambda seed, _: trials.run(recipes, seed), jobs, checked_workers(None))
    totals = np.sum([[run.reward for run in runs] for _, runs in finished], axis=0)
    reward = dict(zip(recipes, totals, strict=True))
    return [max(specs, key=reward.__getitem__) for specs in candidates.values()]


def report(spec: str) -> None:
    env = driftrl.make_env(spec)
    ours = ["adaptive", *([f"adaptive:period={env.period}"] if env.period else [])]
    tuned = tuned_rivals(env)
    results = driftrl.compare(env, [*ours, *GRIDS, *tuned, "hindsight-fixed"], seeds=SEEDS)
    print(repr(results).split("\n\n")[0])
    for agent in results.ranking():
        score, lead = agent.estimate("score"), results.difference("adaptive", agent.name)
        print(
            f"  {score.mean:6.3f} ± {score.margin:.3f}   adaptive's lead "
            f"{lead.mean:6.3f} ± {lead.margin:.3f}   {agent.name}",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--traces", type=Path, help="a folder that holds " + " and ".join(TRACES))
    parser.add_argument("--only", action="append", help="run just this environment")
    options = parser.parse_args()
    traced = [f"cell-sleep:trace={options.traces / name}" for name in TRACES if options.traces]
    for spec in options.only or ENVIRONMENTS + traced:
        report(spec)


if __name__ == "__main__":
    main()
