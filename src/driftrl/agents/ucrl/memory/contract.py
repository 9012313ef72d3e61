"""What a memory owes the learner that holds it."""

from typing import NamedTuple, Protocol

from driftrl.agents.ucrl.memory.counts import Counts


class Outlook(NamedTuple):
    """How a memory asks beliefs to treat its counts."""

    clock: float  # the time t in the radii, from 1
    delta_share: float  # multiplies the confidence parameter δ
    reward_widening: float
    transition_widening: float


class Memory(Protocol):
    """A lazy memory also has ``estimates()``, and one with news for `Insight` has ``details()``."""

    @property
    def counts(self) -> Counts: ...

    def record(self, pair: int, reward: float, next_state: int) -> bool:
        """Take in one step. True ends the episode, because the plan has lost its basis."""

    def advance(self, steps: int) -> None:
        """Let time pass with nothing observed."""

    def outlook(self) -> Outlook:
        """Called before each plan. A lazy memory brings its counts up to date here."""
