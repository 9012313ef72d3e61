"""Joining a log's rows to what each unit already knows. The guard never hears of them.

A row with a time is known if its unit has a step at that time. Rows with no times follow the unit's
last step, and are known by their hashes.
"""

from typing import Any

import numpy as np

from driftrl.agents.contract.invariants import require
from driftrl.agents.forecast.outside.track import LOGGED, new_rows
from driftrl.core.arrays import Bools, Floats, Records
from driftrl.core.errors import InputError
from driftrl.core.limits import check_limit
from driftrl.io.spelling import option
from driftrl.live.control.logs.rows import Rows, outside_at
from driftrl.live.control.memory import Memory
from driftrl.live.control.units import MAX_UNITS, Unit

# A shorter run of equal rows may be chance.
_LEAST_OVERLAP, _PROBE_ROWS, _PROBES = 8, 32, 16

# For each unit, the hashes of its latest logged rows that had no times.
Receipts = dict[str, Any]


def checked_receipts(stored: list[Any]) -> Receipts:
    require(all(each.dtype == np.uint32 and each.shape[0] for _, each in stored), "a log's receipt")
    return dict(stored)


def check_suits(memory: Memory, log: Rows) -> None:
    forecaster = memory.learner.forecaster
    if forecaster.tracks and forecaster.is_timed and not log.is_timed:
        raise InputError(
            f"the controller keeps time, so the log needs times: give {option('time')}"
        )
    if forecaster.tracks and log.is_timed and not forecaster.is_timed:
        raise InputError(
            "the controller's earlier steps had no times, so these cannot be placed among them. "
            f"Start a new controller or, if the rows are in order, give {option('time', 'none')}"
        )
    memory.check_timing(None, log.is_timed)
    check_limit("the number of units", len({*memory.units, *log.names}), MAX_UNITS)


def are_new(memory: Memory, receipts: Receipts, log: Rows) -> Bools:
    is_new = np.ones(len(log), np.bool_)
    for name, span in log.spans().items():
        if not log.is_timed:
            is_new[span][: _known_count(log.hashes[span], receipts.get(name))] = False
            continue
        _, clocks, dropped = history_of(memory, name)
        if len(clocks):
            known, slack = np.sort(clocks), log.interval / 4
            early, late = (np.searchsorted(known, log.clock[span] + x) for x in (-slack, slack))
            # What is older than a full history may have been learned, and has no room in it.
            is_new[span] = (early == late) & ((early > 0) | (dropped == 0))
    return is_new


def has_seen(memory: Memory, receipts: Receipts, log: Rows) -> bool:
    """Whether anything that it knows may come from the log's own time, or later."""
    forecaster = memory.learner.forecaster
    if not forecaster.tracks:
        return False
    if log.is_timed != forecaster.is_timed:
        return True
    if log.is_timed:
        clocks = (clocks for _, clocks in forecaster.recent(2**62))
        return any((each >= log.clock.min()).any() for each in clocks)
    stored = b"".join(each.tobytes() for each in receipts.values())
    starts = np.linspace(0, max(0, len(log) - _PROBE_ROWS), _PROBES).astype(np.int64)
    probes = (log.hashes[start : start + _PROBE_ROWS].tobytes() for start in starts)
    is_repeated = any(each in stored for each in probes) or not are_new(memory, receipts, log).all()
    return bool(memory.decisions) or is_repeated


def history_of(memory: Memory, name: str) -> tuple[Records, Floats, int]:
    """The rows and clocks that a unit still holds, and how many came before them."""
    track = memory.learner.forecaster.tracks.get(name)
    if track is None:
        return new_rows(0, len(memory.system.outside)), np.empty(0), 0
    dropped = max(0, track.written() - len(track.rows) + 1)
    places = np.arange(dropped, track.written()) % len(track.rows)
    return track.rows[places], track.clocks[places], dropped


def merge(memory: Memory, receipts: Receipts, log: Rows) -> None:
    """All of the rows must be new."""
    forecaster, spans = memory.learner.forecaster, log.spans()
    forecaster.is_timed = log.is_timed
    room = forecaster.share(len({*forecaster.tracks, *spans})) - 1
    for name, span in sorted(spans.items(), key=lambda item: log.instant[item[1].stop - 1]):
        clocks = log.clock[span]
        if not log.is_timed:
            clocks = np.arange(len(clocks), dtype=np.float64) + forecaster.next_clock(name)
            earlier = receipts.get(name, log.hashes[:0])
            receipts[name] = np.concatenate([earlier, log.hashes[span]])[-room:].copy()
        _merge_unit(memory, name, log.outside[span], clocks, room)
    for name in receipts.keys() - memory.units.keys():
        del receipts[name]
    review(memory)


def review(memory: Memory) -> None:
    memory.learner.review()
    memory.learner.restart_planning()


def _merge_unit(memory: Memory, name: str, values: Floats, clocks: Floats, room: int) -> None:
    system, unit = memory.system, memory.units.setdefault(name, Unit())
    old_rows, old_clocks, dropped = history_of(memory, name)
    places = np.searchsorted(np.maximum.accumulate(old_clocks), np.maximum.accumulate(clocks))
    written = dropped + len(old_clocks) + len(clocks)
    waiting = (memory.pending[id] for id in unit.waiting)
    for entry in {each.decision.id: each for each in (*unit.queue, *waiting)}.values():
        entry.step += int(np.searchsorted(places, entry.step - dropped, "right"))
    if places[-1] == len(old_clocks):
        latest = outside_at(system, values[-1].tolist())
        unit.latest |= {each: latest[each] for each in system.inputs if each in latest}
        unit.latest_id, unit.unfinished = memory.decisions - 1, None
    # A unit that has outgrown its share keeps what it has.
    room = max(room, len(old_clocks))
    rows = new_rows(min(room, len(clocks)), len(system.outside))
    rows["value"], rows["lag"] = values[-room:], LOGGED
    rows["told"] = rows["expected"] = np.nan
    if len(old_clocks):
        rows = np.insert(old_rows, places[-room:], rows, axis=0)[-room:]
    clocks = np.insert(old_clocks, places[-room:], clocks[-room:])[-room:]
    memory.learner.forecaster.adopt(name, rows, clocks, written, 0)
    memory.units.move_to_end(name)


def _known_count(hashes: Any, stored: Any) -> int:
    """How many of a unit's first rows repeat the stored ones, or lead up to them."""
    if stored is None:
        return 0
    log, known = hashes.tobytes(), stored.tobytes()
    if log in known:
        return len(hashes)
    ends = np.flatnonzero(hashes == stored[-1]) + 1
    for back in range(2, min(len(stored), _PROBE_ROWS) + 1):
        ends = ends[(ends < back) | (hashes[np.maximum(ends - back, 0)] == stored[-back])]
    for end in ends[ends >= min(_LEAST_OVERLAP, len(stored))][:_PROBES][::-1].tolist():
        length = min(end, len(stored))
        if np.array_equal(hashes[end - length : end], stored[-length:]):
            return int(end)
    return 0
