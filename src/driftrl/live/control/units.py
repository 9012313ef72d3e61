"""What a controller remembers of each unit, and of each decision until it has been counted."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from driftrl.agents.forecast.mechanics.experience import Step
from driftrl.agents.guard.ledger import Ticket
from driftrl.agents.guard.stretches import new_turn
from driftrl.core.arrays import Bools, Floats, Records

MAX_UNITS = 10_000
MAX_PENDING = 100_000
# A unit's outcomes are counted in order. One that is missing is waited for while later ones come
# in: for twice as many as any outcome has been late by, within these bounds.
LEAST_PATIENCE, MOST_PATIENCE = 8, 256


class Decision(NamedTuple):
    """`id` goes back to `observe`. `by` is "rule" or "learner"."""

    id: int
    action: Any
    by: str


class Request(NamedTuple):
    """The checked arguments of `decide`."""

    values: dict[str, Any]
    position: list[float]
    unit: str
    time: float | None
    mask: Bools  # what both the system and the caller allow
    veto: list[bool] | None  # what the caller allows
    ahead: Floats | None


class Outcome(NamedTuple):
    reward: float
    readings: dict[str, Any]  # the next state and the inputs, as far as they are known
    action: int


@dataclass(slots=True)
class Entry:
    decision: Decision
    unit: str
    step: int  # in the unit's history of outside readings
    clock: float
    readings: dict[str, Any] | None  # None if the system has changed since
    veto: list[bool] | None
    ticket: Ticket | None
    outcome: Outcome | None = None


@dataclass(slots=True)
class Unit:
    clock: float | None = None
    latest: dict[str, Any] = field(default_factory=dict)  # the inputs, for the rule
    latest_id: int = -1
    ahead: Floats | None = None
    queue: deque[Entry] = field(default_factory=deque)
    waiting: set[int] = field(default_factory=set)  # the ids of its pending decisions
    observed: int = 0  # entries of the queue that have their outcome
    unexplained: int = 0  # steps in a row that only bounded an input that was left out
    turn: Records = field(default_factory=new_turn)
    unfinished: Step | None = None  # its last step, until the next decision shows the next state
    shadow: dict[str, Any] | None = None  # where the rule would stand, and its latest inputs
