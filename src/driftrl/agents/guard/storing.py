"""The guard's accounts outlast the design of its learner, and of the guard itself."""

from collections.abc import Sequence
from typing import Any

from driftrl.agents.contract.invariants import columns, like
from driftrl.agents.guard.ledger import Guard
from driftrl.core.arrays import Records


def restore_guard(guard: Guard, stored: Sequence[Any]) -> None:
    """Fill a new guard from a stored one's arrays. It keeps its own `max_loss`."""
    max_loss = guard.books[0]["max_loss"]
    for target, array in zip(guard, stored, strict=True):
        restore_fields(target, array)
    guard.books["max_loss"] = max_loss


def restore_fields(target: Records, stored: Records) -> None:
    """Fields go by name, so one that was added since keeps its first value."""
    fields = dict(columns(target))
    for name, column in columns(stored):
        like(column, fields[name], "the guard")
        fields[name][...] = column
