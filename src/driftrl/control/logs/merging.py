"""Joining a log's rows to what each unit already knows. The guard never hears of them.

A row with a time is known if its unit has a step at that time. Rows with no times follow the unit's
last step, and are known by their hashes.
"""

from typing import Any

import numpy as np

from driftrl.agents.contract.invariants import require
from driftrl.control.forecasting.history import (
    EXPECTED,
    INSTANT,
    IS_CLOSED,
    UPPER,
    VALUE,
    WALL,
    Moment,
    cells,
    new_rows,
)
from driftrl.control.logs.rows import Rows
from driftrl.control.loop import Loop
from driftrl.control.times import Time
from driftrl.control.units import MAX_PENDING, Unit
from driftrl.core.arrays import Bools, Floats
from driftrl.core.errors import InputError
from driftrl.io.receipts import (
    NO_HASHES,
    SETTLE,
    Hashes,
    are_hashes,
    count_known,
    extended,
    hashes_of,
    shares_rows,
)
from driftrl.io.spelling import option
from driftrl.systems.space import plain_number

# For each unit, the hashes of its latest logged rows that had no times.
Receipts = dict[str, Hashes]


def checked_receipts(stored: list[Any]) -> Receipts:
    require(all(are_hashes(each) for _, each in stored), "a log's receipt")
    return dict(stored)


def check_suits(loop: Loop, log: Rows) -> None:
    forecaster = loop.learner.forecaster
    if forecaster.places and forecaster.is_timed and not log.is_timed:
        raise InputError(
            f"the controller keeps time, so the log needs times: give {option('time')}"
        )
    if forecaster.places and log.is_timed and not forecaster.is_timed:
        raise InputError(
            "the controller's earlier steps had no times, so these cannot be placed among them. "
            f"Start a new controller or, if the rows are in order, give {option('time', 'none')}"
        )
    loop.learner.check_timing(None, log.is_timed)
    loop.fleet.check_room({*log.names}, loop.decisions - MAX_PENDING)


def are_new(loop: Loop, receipts: Receipts, log: Rows, overlap: int | None = None) -> Bools:
    if log.is_timed and overlap is not None:
        raise InputError("this log's times show which rows are new, so leave out overlap")
    is_new = np.ones(len(log), np.bool_)
    for name, span in log.spans().items():
        if not log.is_timed:
            learned, shown = receipts.get(name, NO_HASHES), f"unit {name!r}" if name else "the log"
            is_new[span][: count_known(log.hashes[span], learned, shown, overlap)] = False
            unit = loop.fleet.units.get(name)
            if unit and unit.decisions and overlap is None:
                _refuse_lived(log, log.given[span][is_new[span]], unit, shown)
        elif unit := loop.fleet.units.get(name):
            known, slack = np.sort(unit.history.rows[:, WALL]), log.interval / 4
            early, late = (np.searchsorted(known, log.clock[span] + x) for x in (-slack, slack))
            # What is older than a full history may have been learned, and has no room in it.
            is_new[span] = (early == late) & ((early > 0) | (unit.history.dropped == 0))
    return is_new


def _refuse_lived(log: Rows, given: Floats, unit: Unit, shown: str) -> None:
    """Live steps leave no receipts, so they are known by their outside readings."""
    outside = slice(len(log.system.known), len(log.system.drivers))
    both = given[:, outside], cells(unit.history.rows, VALUE)[:, outside]
    if log.system.outside and len(given) and shares_rows(*(hashes_of(x.T, len(x)) for x in both)):
        raise InputError(f"{shown} repeats steps that the controller has lived through. {SETTLE}")


def has_seen(loop: Loop, receipts: Receipts, log: Rows) -> bool:
    """Whether anything that it knows may come from the log's own time, or later."""
    forecaster = loop.learner.forecaster
    if not forecaster.places:
        return False
    if log.is_timed != forecaster.is_timed:
        return True
    if log.is_timed:
        first = log.clock.min()
        return any((each.rows[:, WALL] >= first).any() for each in forecaster.places)
    if loop.decisions or any(shares_rows(log.hashes, each) for each in receipts.values()):
        return True
    try:
        return not are_new(loop, receipts, log).all()
    except InputError:
        return True


def merge(loop: Loop, receipts: Receipts, log: Rows) -> None:
    """All of the rows must be new."""
    learner, spans, n_drivers = loop.learner, log.spans(), len(log.system.drivers)
    last = int(log.instant.argmax())
    learner.forecaster.start_clock(log.is_timed)
    if log.is_timed and (
        not learner.forecaster.places or log.clock[last] > learner.time.moment.wall
    ):
        moment = Moment(log.instant[last], log.clock[last])
        learner.time = Time(moment, log.has_dates, log.zone or learner.time.zone)
    room = learner.forecaster.share(len({*loop.fleet.units, *spans}))
    for name, span in sorted(spans.items(), key=lambda item: log.instant[item[1].stop - 1]):
        unit, count, hashes = loop.fleet.unit(name), span.stop - span.start, log.hashes[span]
        span, earlier = (
            slice(max(span.start, span.stop - room), span.stop),
            0 if log.is_timed else unit.history.count - log.instant[span.start],
        )
        rows = new_rows(span.stop - span.start, n_drivers)
        rows[:, INSTANT], rows[:, WALL], rows[:, IS_CLOSED] = (
            log.instant[span] + earlier,
            log.clock[span] + earlier,
            1.0,
        )
        cells(rows, VALUE)[:] = log.given[span, :n_drivers]
        cells(rows, UPPER)[:, n_drivers - log.upper.shape[1] :] = log.upper[span]
        if not log.is_timed:
            receipts[name] = extended(receipts.get(name, NO_HASHES), hashes)
        insert(loop, name, unit, rows, count, room)
    for name in receipts.keys() - loop.fleet.units.keys():
        del receipts[name]
    learner.forecaster.review()


def insert(loop: Loop, name: str, unit: Unit, rows: Floats, count: int, room: int) -> None:
    """`rows` are the last of `count`. The forecaster has yet to review them."""
    history, inputs = unit.history, loop.system.inputs
    places = np.searchsorted(
        np.maximum.accumulate(history.rows[:, WALL]), np.maximum.accumulate(rows[:, WALL])
    )
    for entry in {
        x.decision.id: x for x in (*unit.queue, *(loop.outcomes.pending[id] for id in unit.waiting))
    }.values():
        if entry.step >= history.dropped:
            entry.step += (
                int(np.searchsorted(places, entry.step - history.dropped, "right"))
                + count
                - len(rows)
            )
    if places[-1] == len(history.rows):
        latest = zip(inputs[::-1], cells(rows[-1], VALUE)[::-1].tolist(), strict=False)
        unit.latest |= {key: plain_number(each) for key, each in latest if each == each}
        unit.latest_id, unit.unfinished, unit.memory = loop.decisions - 1, None, None
    # A unit that has outgrown its share keeps what it has.
    joined = np.insert(history.rows, places, rows, axis=0)[-max(room, len(history.rows)) :]
    cells(joined, EXPECTED)[:] = np.nan
    total, still_open = history.count + count, history.count - history.final
    still_open += int(still_open and (places > history.final - history.dropped).sum())
    history.replace(joined, total, total - min(still_open, len(joined)))
    history.newest = (
        total - len(joined) + int(np.flatnonzero(joined[:, IS_CLOSED] == 1).max(initial=0))
    )
    history.advance(bool(inputs))
    loop.fleet.use(name, unit, loop.decisions - MAX_PENDING)
    loop.learner.forecaster.touch(history)
