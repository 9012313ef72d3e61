"""What a belief owes the planner."""

from typing import Protocol, runtime_checkable

from driftrl.agents.ucrl.maxima.ranking import Ranking
from driftrl.agents.ucrl.memory.contract import Outlook
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.jit.random import Random


@runtime_checkable
class Belief(Protocol):
    def prepare(self, counts: Counts, pair: int, outlook: Outlook, random: Random) -> float:
        """Fix the pair's confidence set, or its sample, for one plan. Return its reward."""

    def next_value(self, counts: Counts, pair: int, ranking: Ranking) -> float:
        """The expected value of the next state, under the best distribution in that set."""
