"""The controller file (see docs). It holds no code, so loading takes the system again."""

from typing import Any

import numpy as np

from driftrl.agents.contract.invariants import require
from driftrl.agents.forecast.storing import knowledge_of, restore, snapshot_of
from driftrl.agents.guard.ledger import Ticket
from driftrl.agents.guard.storing import restore_fields, restore_guard
from driftrl.agents.guard.stretches import new_turn
from driftrl.io.container import Container
from driftrl.live.control.credence import Recall
from driftrl.live.control.memory import Memory
from driftrl.live.control.status import StepTally
from driftrl.live.control.units import Decision, Entry, Outcome, Unit

FILE = Container("controller", 1)


def manifest_of(memory: Memory) -> dict[str, Any]:
    accounts, units = memory.accounts, memory.units.values()
    waiting = [entry for unit in units for entry in unit.queue if entry.outcome]
    queued = {entry.decision.id for unit in units for entry in unit.queue}
    return {
        "outline": _outline(memory),
        "period": memory.learner.forecaster.period,
        "counts": [memory.decisions, memory.observed, memory.reward],
        "patience": memory.patience,
        "recall": vars(accounts.recall),
        "random": accounts.random,
        "guard": accounts.guard and list(accounts.guard),
        "tally": vars(accounts.tally),
        "turns": np.concatenate([new_turn()[:0], *(each.turn for each in units)])[:, None],
        "units": [
            {"name": name, "ahead": None if unit.ahead is None else unit.ahead.tolist()}
            | {field: getattr(unit, field) for field in _UNIT_FIELDS}
            for name, unit in memory.units.items()
        ],
        "entries": [
            {field: getattr(entry, field) for field in Entry.__slots__}
            | {"is_queued": entry.decision.id in queued}
            for entry in sorted([*memory.pending.values(), *waiting], key=_id)
        ],
        "tabular": memory.tabular and memory.tabular.stored(),
        "knowledge": knowledge_of(memory.learner),
        "snapshot": snapshot_of(memory.learner),
    }


def fill(memory: Memory, manifest: dict[str, Any]) -> str:
    """Make a new memory into the stored one. Return what had to be worked out afresh."""
    accounts, system = memory.accounts, memory.system
    rebuilt = restore(memory.learner, manifest["knowledge"], manifest["snapshot"])
    decisions, observed, reward = manifest["counts"]
    memory.decisions, memory.observed, memory.reward = int(decisions), int(observed), float(reward)
    memory.patience = int(manifest.get("patience", memory.patience))
    is_same = manifest["outline"] == _outline(memory)
    is_guarded = bool(accounts.guard and manifest["guard"])
    restore_fields(accounts.random, manifest["random"])
    if accounts.guard and is_guarded:
        restore_guard(accounts.guard, manifest["guard"])
        accounts.guard.books["pending"] *= is_same
    if memory.tabular:
        memory.tabular.restore(None if rebuilt else manifest["tabular"])
    if not rebuilt:
        accounts.tally = StepTally(**manifest["tally"])
        accounts.recall = Recall(**manifest["recall"])
    for stored, turn in zip(manifest["units"], manifest["turns"], strict=True):
        unit = memory.units[stored["name"]] = Unit(**{key: stored[key] for key in _UNIT_FIELDS})
        if is_guarded:
            restore_fields(unit.turn, turn)
            require(turn[0]["arm"] in (0, 1) and turn[0]["open_arm"] in (0, 1), "the guard")
            require(unit.turn[0]["leash"] >= 0, "the guard")
        if not is_same:
            unit.shadow = unit.unfinished = None
            unit.latest = {key: unit.latest[key] for key in system.inputs if key in unit.latest}
        elif stored["ahead"]:
            unit.ahead = np.array(stored["ahead"], np.float64).reshape(-1, len(system.outside))
    for stored in manifest["entries"]:
        _add_entry(memory, stored, is_same, is_guarded)
    return rebuilt


def _add_entry(memory: Memory, stored: dict[str, Any], is_same: bool, is_guarded: bool) -> None:
    """Under a changed system, a pending decision can still bring its inputs, and no more."""
    ticket, unit, step = stored["ticket"], memory.units[stored["unit"]], int(stored["step"])
    if ticket := is_same and is_guarded and ticket:
        ticket = Ticket._make(kind(x) for kind, x in zip(_TICKET_TYPES, ticket, strict=True))
        require({ticket.acting, ticket.arm} <= {0, 1}, "the guard")
    written = memory.learner.forecaster.tracks[stored["unit"]].marks[0]["written"]
    require(0 <= step < written, "a pending decision")
    entry = Entry(
        Decision(*stored["decision"]),
        stored["unit"],
        step,
        float(stored["clock"]),
        stored["readings"] if is_same else None,
        stored["veto"],
        ticket or None,
        stored["outcome"] and Outcome(*stored["outcome"]),
    )
    if entry.outcome is None:
        memory.pending[_id(entry)] = entry
        unit.waiting.add(_id(entry))
    if stored["is_queued"] and is_same:
        unit.queue.append(entry)
        unit.observed += entry.outcome is not None


def _outline(memory: Memory) -> dict[str, Any]:
    system = memory.system
    state = [[name, list(levels)] for name, levels in system.state.items()]
    lists = {key: list(getattr(system, key)) for key in ("actions", "inputs", "signals")}
    return {"state": state, **lists}


def _id(entry: Entry) -> int:
    return entry.decision.id


_UNIT_FIELDS = "clock", "latest", "latest_id", "unexplained", "unfinished", "shadow"
_TICKET_TYPES = tuple(Ticket.__annotations__.values())
