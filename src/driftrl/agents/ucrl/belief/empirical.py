"""The remembered means, with no optimism, for a best guess.

Each row has one made-up visit spread over all states, so that value iteration always settles. An
unvisited pair pays nothing.
"""

from typing import NamedTuple

from driftrl.agents.ucrl.maxima.ranking import Ranking
from driftrl.agents.ucrl.memory.contract import Outlook
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.jit.compile import part
from driftrl.jit.indexing import unsigned
from driftrl.jit.random import Random


@part
class Empirical(NamedTuple):
    made_up_visits: float = 1.0

    def prepare(self, counts: Counts, pair: int, outlook: Outlook, random: Random) -> float:
        return counts.mean_reward(pair)

    def next_value(self, counts: Counts, pair: int, ranking: Ranking) -> float:
        total = self.made_up_visits * ranking.running_total[counts.n_states] / counts.n_states
        for index in counts.row(pair):
            entry = counts.entries[index]
            total += entry["weight"] * ranking.values[unsigned(entry["state"])]
        return float(total / (counts.visits(pair) + self.made_up_visits))
