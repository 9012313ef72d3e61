"""What a memory owes the learner that holds it."""

from typing import Any, NamedTuple, Protocol, runtime_checkable

from driftrl.agents.ucrl.memory.counts import Counts


class Outlook(NamedTuple):
    """How a memory asks beliefs to treat its counts."""

    clock: float  # the time t in the radii, from 1
    delta_share: float  # multiplies the confidence parameter δ
    reward_widening: float
    transition_widening: float


@runtime_checkable
class Memory(Protocol):
    """One whose counts lag behind is also `Estimating`."""

    @property
    def counts(self) -> Counts: ...

    def record(self, pair: int, reward: float, next_state: int) -> bool:
        """Take in one step. True ends the episode, because the plan has lost its basis."""

    def advance(self, steps: int) -> None:
        """Let time pass with nothing observed."""

    def outlook(self) -> Outlook:
        """Called before each plan. A lazy memory brings its counts up to date here."""


@runtime_checkable
class Reporting(Protocol):
    def details(self) -> dict[str, Any]:
        """A memory's news for an `Insight`."""
