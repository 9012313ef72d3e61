"""One model drawn from the posterior, in place of a confidence set.

A row is Dirichlet(prior + k·counts), and a mean reward is Beta(b + k·Σr, b + k·(N − Σr)), where b
is the reward prior and k the sharpness. Every entry of a drawn row is positive, so rows are dense.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.contract.task import Task
from driftrl.agents.ucrl.maxima.ranking import Ranking
from driftrl.agents.ucrl.memory.contract import Outlook
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.core.arrays import Floats
from driftrl.core.limits import check_limit
from driftrl.jit.compile import part
from driftrl.jit.indexing import span, unsigned
from driftrl.jit.random import Random, uniform
from driftrl.jit.samplers import UNDERFLOW, beta, gammas

MAX_DRAWN_ENTRIES = 10_000_000


@part
class Posterior(NamedTuple):
    rows: Floats  # [pairs, S]; a row times its pair's `radius` is the drawn distribution
    prior: float
    reward_prior: float
    sharpness: float

    @staticmethod
    def new(task: Task, prior: float, reward_prior: float, sharpness: float) -> "Posterior":
        check_limit(
            "the size of a model drawn from the posterior (states² × actions)",
            task.n_pairs * task.n_states,
            MAX_DRAWN_ENTRIES,
            "adaptive and the agents with confidence sets keep sparse models",
        )
        return Posterior(np.zeros((task.n_pairs, task.n_states)), prior, reward_prior, sharpness)

    def prepare(self, counts: Counts, pair: int, outlook: Outlook, random: Random) -> float:
        row, sums = self.rows[unsigned(pair)], counts.pairs[unsigned(pair)]
        for state in span(0, len(row)):
            row[state] = self.prior
        for index in counts.row(pair):
            entry = counts.entries[index]
            row[unsigned(entry["state"])] += self.sharpness * entry["weight"]
        total = gammas(random, row)
        if total < UNDERFLOW:  # A tiny prior with no data puts all the mass on one state.
            row[int(uniform(random) * len(row))] = total = 1.0
        sums["radius"] = 1 / total
        # Rounding in a window's running sums can leave either just below zero.
        successes = max(0.0, self.sharpness * sums["reward_sum"])
        failures = max(0.0, self.sharpness * sums["visits"] - successes)
        return beta(random, self.reward_prior + successes, self.reward_prior + failures)

    def next_value(self, counts: Counts, pair: int, ranking: Ranking) -> float:
        row, values = self.rows[unsigned(pair)], ranking.values
        # Four sums, because one would wait for each addition in turn.
        first = second = third = fourth = 0.0
        for block in range(len(row) // 4):
            first += row[unsigned(4 * block)] * values[unsigned(4 * block)]
            second += row[unsigned(4 * block + 1)] * values[unsigned(4 * block + 1)]
            third += row[unsigned(4 * block + 2)] * values[unsigned(4 * block + 2)]
            fourth += row[unsigned(4 * block + 3)] * values[unsigned(4 * block + 3)]
        for state in span(len(row) // 4 * 4, len(row)):
            first += row[state] * values[state]
        return float((first + second + (third + fourth)) * counts.pairs[unsigned(pair)]["radius"])
