"""A controller's units, its outstanding decisions and its guard, as plain data."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from driftrl.agents.contract.invariants import like, require, within
from driftrl.control.accounts import Dispute
from driftrl.control.constants import MAX_HORIZON
from driftrl.control.forecasting.ahead import Ahead
from driftrl.control.forecasting.history import History, Moment
from driftrl.control.loop import Loop
from driftrl.control.planning.prices import new_sums
from driftrl.control.units import Decision, Entry, Outcome, Ruling, Run, Unit
from driftrl.core.arrays import Floats
from driftrl.guard.guard import QUEUED, TOOK_ANOTHER, Guard, new_units
from driftrl.guard.storing import carry_totals, reopened

_TOTALS = "latest_id", "decisions", "counted", "reward", "missed", "misses", "last"
_RUNS = "expected", "answer", "baseline", "rerun", "dry", "unfinished"


def stored(loop: Loop) -> dict[str, Any]:
    units = loop.fleet.units
    queued = {entry.decision.id: entry for unit in units.values() for entry in unit.queue}
    return {
        "random": loop.accounts.random,
        "guard": _stored_guard(loop),
        "constraints": [list(loop.system.constraints), loop.learner.pooled_sums],
        "sums": joined([each.sums for each in units.values()]),
        "ahead": joined([each.ahead and each.ahead.values for each in units.values()]),
        "units": [
            {
                "name": name,
                "ahead": unit.ahead and [unit.ahead.moment, list(unit.ahead.scenarios.items())],
            }
            | {field: getattr(unit, field) for field in ("latest", *_TOTALS, *_RUNS)}
            for name, unit in units.items()
        ],
        "entries": [
            {field: getattr(entry, field) for field in Entry.__slots__}
            | {"is_queued": id in queued}
            for id, entry in sorted((loop.outcomes.pending | queued).items())
        ],
    }


def restore(
    loop: Loop, manifest: dict[str, Any], histories: Sequence[History], is_same: bool
) -> None:
    """Under another system, a unit keeps its history and its totals."""
    system, (constraints, pooled) = loop.system, manifest["constraints"]
    has_sums = is_same and constraints == list(system.constraints)
    _copy(manifest["random"], loop.accounts.random)
    if has_sums:
        _copy(pooled, loop.learner.pooled_sums)
    arrays = histories, parted(manifest["ahead"]), parted(manifest["sums"])
    for each, history, ahead, sums in zip(manifest["units"], *arrays, strict=True):
        unit = loop.fleet.units[each["name"]] = Unit(
            history, **{x: each[x] for x in _TOTALS if x in each}
        )
        unit.latest = {x: y for x, y in each["latest"].items() if x in system.inputs}
        if has_sums and sums is not None:
            unit.sums = sums.reshape(new_sums(len(constraints)).shape)
        if is_same and ahead is not None:
            unit.ahead = Ahead(
                Moment(*each["ahead"][0]),
                ahead.reshape(-1, len(system.drivers)),
                dict(each["ahead"][1]),
            )
            require(unit.ahead.values.shape[0] <= MAX_HORIZON, "ahead")
        if is_same and "baseline" in each:
            expected, unit.answer, baseline, rerun, unit.dry = (
                _tuples(each[x]) for x in _RUNS[:-1]
            )
            unit.expected = expected and list(expected)
            unit.baseline = baseline and Run(*baseline)
            unit.rerun = rerun and Run(*rerun)
            unit.unfinished = (
                each["unfinished"]
                if len(each["unfinished"] or ()) + 1
                == loop.learner.student.experience.rows.shape[1]
                else None
            )
    is_guarded = bool(loop.accounts.guard and manifest["guard"]) and _fill_guard(
        loop, manifest, is_same
    )
    for each in manifest["entries"]:
        _add_entry(loop, each, is_same, is_guarded)


def joined(arrays: Sequence[Floats | None]) -> list[Any]:
    """A file with an array for each of many units would be slow to write."""
    sizes = np.array([0 if each is None else each.size for each in arrays], np.int64)
    return [sizes, np.concatenate([np.empty(0), *(x.ravel() for x in arrays if x is not None)])]


def parted(stored: list[Any]) -> list[Floats | None]:
    sizes, numbers = stored
    require(
        (sizes >= 0).all() and sizes.sum() == len(numbers) and numbers.dtype == np.float64,
        "an array",
    )
    return [x.copy() if len(x) else None for x in np.split(numbers, np.cumsum(sizes))[:-1]]


def _add_entry(loop: Loop, stored: dict[str, Any], is_same: bool, is_guarded: bool) -> None:
    """Under another system, a pending decision can still bring its inputs, and no more."""
    unit, system, stored = loop.fleet.units[stored["unit"]], loop.system, _tuples(stored)
    require(-1 <= stored["step"] < unit.history.count, "a pending decision")
    entry = Entry(Decision(*stored["decision"]), stored["unit"], int(stored["step"]), None)
    entry.outcome = stored["outcome"] and Outcome(*stored["outcome"])
    ruling = Ruling(*stored["ruling"]) if is_guarded and stored["ruling"] else None
    if is_same and stored["readings"] is not None:
        settings = loop.fleet.settings_of(entry.unit)
        entry.readings = settings | stored["readings"]
        entry.action = stored["action"]
        entry.veto = stored["veto"]
        entry.state = system.state_space.encode(entry.readings)
        entry.follows = bool(stored["follows"])
        entry.ruling = ruling and ruling._replace(asked=settings | ruling.asked)
        require(
            len(entry.action) == system.action_space.width and not math.isnan(sum(entry.state)),
            "a pending decision",
        )
        if stored["is_queued"]:
            unit.queue.append(entry)
            unit.observed += entry.outcome is not None
    elif ruling and stored["is_queued"] and loop.accounts.guard:
        loop.accounts.guard.drop(int(ruling.turn))
    if entry.outcome is None:
        loop.outcomes.pending[entry.decision.id] = entry
        unit.waiting.add(entry.decision.id)


def _stored_guard(loop: Loop) -> dict[str, Any] | None:
    accounts = loop.accounts
    if accounts.guard is None or accounts.understudy is None:
        return None
    units = [each.guarded for each in loop.fleet.units.values()]
    return _guard_arrays(accounts.guard) | {
        "units": np.concatenate([new_units(0), *units])[:, None],
        "disputes": [[id, *each] for id, each in accounts.disputes.items()],
        "missed": accounts.missed,
        "understudy": accounts.understudy.stored(),
    }


def _fill_guard(loop: Loop, manifest: dict[str, Any], is_same: bool) -> bool:
    """Whether the guard knows of the outstanding decisions."""
    accounts, guard, stored, units = (
        loop.accounts,
        loop.accounts.guard,
        manifest["guard"],
        loop.fleet.units.values(),
    )
    assert guard
    if "totals" in stored:
        if carry_totals(guard, stored["totals"]):
            for unit, age in zip(units, stored["ages"], strict=True):
                unit.guarded["age"] = unit.guarded["steps"] = age
        return False
    books = guard.account.books
    own = books[["max_loss", "has_model"]].copy()
    for name, array in _guard_arrays(guard).items():
        _copy(stored[name], array)
    if books["has_model"] != own["has_model"]:
        guard = accounts.guard = reopened(guard, bool(own["has_model"][0]))
    guard.account.books["max_loss"] = own["max_loss"]
    require((stored["units"]["leash"] >= 0).all(), "the guard")
    within(stored["units"]["turn"], 0, QUEUED + 1, "the guard")
    within(stored["units"]["override"], 0, TOOK_ANOTHER + 1, "the guard")
    for unit, record in zip(units, stored["units"], strict=True):
        _copy(record, unit.guarded)
    accounts.disputes = {int(id): Dispute(*each) for id, *each in stored["disputes"]}
    accounts.missed = float(stored["missed"])
    if accounts.understudy and is_same:
        accounts.understudy.restore(stored["understudy"])
    return True


def _guard_arrays(guard: Guard) -> dict[str, Any]:
    books, recent, clean, batches = guard.account
    sums = {"recent": recent.sums, "clean": clean.sums, "batches": batches.sums}
    return {"books": books, **sums, "counts": guard.counts, "random": guard.random}


def _copy(stored: Any, target: Any) -> None:
    like(stored, target, "an array")
    target[...] = stored


def _tuples(value: Any) -> Any:
    """A file gives tuples back as lists."""
    if isinstance(value, dict):
        return {key: _tuples(each) for key, each in value.items()}
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
