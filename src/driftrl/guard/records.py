"""What a guard's caller may ask of its records, or do to them, beyond `choose` and `enter`."""

from collections.abc import Iterable

from driftrl.core.arrays import Records
from driftrl.guard.account import Account
from driftrl.guard.guard import Guard, new_units


def leash_of(unit: Records) -> float:
    return float(unit[0]["leash"])


def has_left_rule(unit: Records) -> bool:
    """Whether any of its steps was not the rule's."""
    return bool(unit[0]["age"])


def is_explained(guard: Guard) -> bool:
    """Whether the model explains the outcomes, but for noise."""
    return bool(guard.account.books[0]["is_explained"])


def count_unknown(guard: Guard) -> None:
    """The step that was just entered rests on a guess, so the interval must allow for it."""
    guard.account.books["unknown"] += 1


def cleared(guard: Guard, units: Iterable[Records]) -> Guard:
    """With new accounts. Units keep their places in the queue, and decisions stay outstanding."""
    for unit in units:
        kept = unit[["last", "rank"]].copy()
        unit[:] = new_units(1)
        unit[["last", "rank"]] = kept
    books = guard.account.books[0]
    return guard._replace(account=Account.new(books["max_loss"], books["has_model"]))
