"""The default agent's speed, the cost of the path and the oracle, and the gain from two workers."""

import sys

from timing import Verdicts, best_seconds

import driftrl

verdicts = Verdicts()


def compare(agents: list[str], seeds: int = 1, workers: int = 1) -> driftrl.Results:
    return driftrl.compare("drift", agents, seeds=seeds, workers=workers)


speed = max(compare(["adaptive"])["adaptive"].steps_per_second for _ in range(5))
verdicts.at_least("adaptive on drift, million steps a second", speed / 1e6, 2)

# All that a comparison costs beyond its agent: three passes over the path, its variation, the
# oracle and the oracle's curve.
everything = best_seconds(lambda: compare(["uniform"]), 10)
beyond = everything - compare(["uniform"]).runs[0].seconds
verdicts.at_most("path and oracle on drift, in runs of adaptive", beyond * speed / 100_000, 1.5)

agents = ["adaptive", "vb-ucrl", "ucrl2", "q-learning"]
one, two = (best_seconds(lambda n=n: compare(agents, 20, n), 3) for n in (1, 2))
verdicts.at_least("speed of two workers over one", one / two, 1.8)
sys.exit(verdicts.missed)
