"""Drawing one step. The noise of step t depends only on the seed and t."""

from typing import NamedTuple

import numpy as np

from driftrl.core.seeds import Stream, stream_key
from driftrl.envs.environment import Environment
from driftrl.envs.tables import Tables
from driftrl.jit.compile import part
from driftrl.jit.indexing import span, unsigned
from driftrl.jit.random import uniform_at


@part
class Sampler(NamedTuple):
    key: np.uint64
    reward_range: tuple[float, float]
    is_bernoulli: bool

    @staticmethod
    def new(env: Environment, seed: int) -> "Sampler":
        return Sampler(stream_key(seed, Stream.NOISE), env.reward_range, env.noise == "bernoulli")

    def pick(self, tables: Tables, table: int, pair: int, step: int) -> int:
        """The entry of the outcome that happens."""
        layout, table = unsigned(tables.layout(table)), unsigned(table)
        first, last = (
            tables.starts[layout, unsigned(pair)],
            tables.starts[layout, unsigned(pair + 1)],
        )
        threshold, passed, outcome = uniform_at(self.key, 2 * step), 0.0, first
        # Counting instead of stopping early avoids a branch that is as random as the outcome.
        for entry in span(first, last - 1):
            passed += tables.probability[table, entry]
            outcome += passed <= threshold
        return outcome

    def draw(self, tables: Tables, table: int, pair: int, step: int) -> tuple[float, float, int]:
        """The pair's mean reward, the reward that the agent sees, and the next state."""
        outcome = self.pick(tables, table, pair, step)
        layout, table = unsigned(tables.layout(table)), unsigned(table)
        mean = seen = tables.mean_reward[table, unsigned(pair)]
        if self.is_bernoulli:
            low, high = self.reward_range
            seen = high if low + uniform_at(self.key, 2 * step + 1) * (high - low) < mean else low
        elif len(tables.outcome_reward):
            seen = tables.outcome_reward[table, unsigned(outcome)]
        return mean, seen, tables.next_state[layout, unsigned(outcome)]
