"""Score `adaptive` on tuning seeds, or search for its constants.

    python benchmarks/tune_adaptive.py score [CONSTANT=VALUE ...]
    python benchmarks/tune_adaptive.py search [CONSTANT=VALUE ...] [--generations 16]

Both start from the constants in `agents/adaptive/tuning.py`. Tuning seeds are negative, so no
reported run uses one. The search is an evolution strategy on the logarithms of the constants, with
mirrored candidates and fresh seeds in each generation. Traces that are absent are left out.
"""

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

import driftrl
from driftrl.agents.adaptive.tuning import Tuning
from driftrl.agents.recipes.adaptive import AdaptiveRecipe
from driftrl.core.arrays import Floats
from driftrl.evaluation.trial import Trials

TRACES = Path(__file__).with_name("traces")
# These keep promises about false alarms, outliers and speed, which a score does not measure.
FIXED = (
    "evidence",
    "local_evidence",
    "surprise_cap",
    "allowance",
    "outlier",
    "lap",
    "most_backups",
)
PAIRS_OF_CANDIDATES, SPREAD, STEP = 8, 0.3, 2.0
# Small moves in these go a long way, and large moves in the others do not.
SPREADS = {"ladder": 0.08, "lead_margin": 0.15}
SPREADS |= {"optimism": 0.2, "prominence": 0.2, "context_drift": 1.0, "neglect": 0.5}
SPREADS |= {"discovery": 0.5, "novelty": 0.5, "probing": 0.4}


class Problem(NamedTuple):
    env: str
    aim: float
    seeds: int = 1
    horizon: int | None = None
    trace: str = ""


PROBLEMS = [
    Problem("drift", 0.79, 1, 40_000),
    Problem("drift:step=0.002", 0.97),
    Problem("drift:n_states=20,n_actions=10", 0.7, 1, 30_000),
    Problem("switching", 0.985),
    Problem("riverswim", 0.99, 6, 10_000),
    Problem("riverswim:noise=none", 0.98, 3, 10_000),
    Problem("riverswim:changes=4", 0.992),
    Problem("periodic", 0.93),
    Problem("periodic:period=100", 0.87, 1, 50_000),
    Problem("switching:n_states=100,n_actions=5,successors=3,changes=1", 0.9, 1, 60_000),
    Problem("sleeper", 0.96, 2),
    Problem("rewiring", 0.96),
    Problem("moving-goal", 0.97),
    Problem("storm", 0.9, 1, 50_000),
    Problem("faint", 0.985, 1, 50_000),
    Problem("jolts", 0.94, 1, 50_000),
    Problem("patchy", 0.94),
    Problem("flicker", 0.93, 1, 30_000),
    Problem("hidden-prize", 0.9, 2),
    Problem("long-haul", 0.75),
    Problem("pit", 0.85),
    Problem("pit:n_states=7", 0.8, 1, 50_000),
    Problem("rare", 0.9, 3),
    Problem("spike", 0.9, 2, 4000),
    Problem("loose", 0.85, 2, 2000),
    Problem("jackpot", 0.85, 2, 20_000),
    Problem("tide", 0.9, 1, 30_000),
    Problem("regimes", 0.92, 1, 50_000),
    Problem("crowd", 0.9, 1, 50_000),
    Problem("lock", 0.85, 2, 30_000),
    Problem("cell-sleep", 0.93, 1, 40_000),
    Problem("inventory", 0.82, 1, 40_000),
    Problem("cell-sleep", 0.92, 1, 40_000, "nab/elb_request_count_8c0756.csv"),
    Problem("inventory", 0.75, 1, 40_000, "nab/elb_request_count_8c0756.csv"),
    Problem("inventory", 0.83, 1, 40_000, "nab/nyc_taxi.csv"),
    Problem("bitrate", 0.7, 1, None, "nyu_mets/BB16.txt.gz"),
    Problem("bitrate", 0.93, 1, None, "nyu_mets/MM15.txt.gz"),
    Problem("bitrate", 0.56, 3, None, "nyu_mets/bus62.csv"),
]


class Candidate(AdaptiveRecipe):
    constants: Tuning = Tuning()

    def tuning(self) -> Tuning:
        return self.constants


class Bench:
    def __init__(self, only: str) -> None:
        self.problems = [
            each for each in PROBLEMS if (TRACES / each.trace).exists() and only in each.env
        ]
        self.trials = []
        for each in self.problems:
            env = driftrl.make_env(each.env, **{"trace": TRACES / each.trace} if each.trace else {})
            self.trials.append(Trials(env, env.checked_horizon(each.horizon)))

    def scores(self, candidates: list[Tuning], turn: int) -> Floats:
        """[problem, candidate], on seeds that belong to this turn."""
        recipes = {str(index): Candidate(constants=each) for index, each in enumerate(candidates)}
        table = []
        for problem, trials in zip(self.problems, self.trials, strict=True):
            seeds = -1 - turn * problem.seeds - np.arange(problem.seeds)
            runs = [trials.run(recipes, seed) for seed in seeds.tolist()]
            table.append(np.mean([[run.score or 0.0 for run in each] for each in runs], 0))
        return np.array(table)

    def loss(self, scores: Floats) -> Floats:
        """Shortfalls count for more where the aim is high, and no one disaster decides it all."""
        aims = np.array([[each.aim] for each in self.problems])
        return np.minimum((aims - scores) / np.sqrt(1 - aims), 1.0).mean(0)


def search(bench: Bench, start: Tuning, generations: int, first: int, log: Path | None) -> Tuning:
    spreads = np.array([SPREADS.get(name, SPREAD) * (name not in FIXED) for name in start._fields])
    centres = [np.log(start)]
    for turn in range(first, first + generations):
        moves = np.random.default_rng(turn).normal(size=(PAIRS_OF_CANDIDATES, len(start)))
        moves = np.vstack([moves, -moves])
        candidates = [Tuning(*np.exp(centres[-1] + move * spreads).tolist()) for move in moves]
        scores = bench.scores(candidates, turn)
        loss = bench.loss(scores)
        merit = 0.5 - loss.argsort().argsort() / (len(loss) - 1)
        centres.append(centres[-1] + STEP * spreads * (2 * merit @ moves) / len(moves))
        print(f"generation {turn}: mean loss {loss.mean():.4f}", flush=True)
        if log:
            with log.open("a") as file:
                print(json.dumps({"constants": candidates, "scores": scores.tolist()}), file=file)
    # The last centres differ mostly by noise, which their mean takes out.
    found = np.exp(np.mean(centres[-1 - generations // 3 :], 0))
    return Tuning(*(float(f"{value:.2g}") for value in found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["score", "search"])
    parser.add_argument("constants", nargs="*", metavar="CONSTANT=VALUE")
    parser.add_argument("--generations", type=int, help="each is a fresh turn of seeds")
    parser.add_argument("--first", type=int, default=0, help="the first turn of seeds")
    parser.add_argument("--only", default="", help="only environments with this in their name")
    parser.add_argument("--log", type=Path, help="add each generation's scores to this file")
    given = parser.parse_intermixed_args()
    changes = dict(each.split("=") for each in given.constants)
    start, bench = Tuning(**{key: float(changes[key]) for key in changes}), Bench(given.only)
    if given.command == "search":
        print(search(bench, start, given.generations or 16, given.first, given.log))
        return
    turns = range(given.first, given.first + (given.generations or 1))
    scores = np.mean([bench.scores([start], turn) for turn in turns], 0)
    for problem, score in zip(bench.problems, scores[:, 0], strict=True):
        print(f"{score:6.3f} (aim {problem.aim:.3f})  {problem.env} {problem.trace}")
    print(f"{bench.loss(scores)[0]:.4f} loss")


if __name__ == "__main__":
    main()
