"""`Controller.fit`: what is learned from the rows of a log that are new."""

from dataclasses import dataclass, replace

import numpy as np

from driftrl.core.errors import InputError
from driftrl.live.control.arguments import checked_readings
from driftrl.live.control.logs.merging import Receipts, are_new, check_suits, history_of, merge
from driftrl.live.control.logs.rows import Rows, outside_at, state_at
from driftrl.live.control.mechanics import chances_of
from driftrl.live.control.memory import Memory
from driftrl.live.control.requests import checked_request
from driftrl.live.control.status import RECENT
from driftrl.live.control.units import Outcome

# Working an input back takes dozens of calls of `step` for each row.
MOST_INFERRED = 5000
_MOST_STUDIED = 2**16


@dataclass(frozen=True)
class Learned:
    """What `Controller.fit` did. `known` counts the rows that it had already."""

    rows: int
    units: int
    known: int
    notes: tuple[str, ...]

    def __str__(self) -> str:
        lines = [f"Learned {self.rows:,} rows of {self.units:,} unit{'s' * (self.units != 1)}."]
        lines += [f"Left out {self.known:,} rows that it had already."] * bool(self.known)
        return "\n".join([*lines, *self.notes])


def learn(memory: Memory, receipts: Receipts, log: Rows) -> Learned:
    check_suits(memory, log)
    is_new = are_new(memory, receipts, log)
    new = log if is_new.all() else log.take(is_new)
    if len(new):
        new = with_absent_input(memory, new)
        merge(memory, receipts, new)
        # An input that was worked back agrees with the step function, so it is no evidence on it.
        if new.absent is None:
            latest = new.take(new.latest(_MOST_STUDIED))
            whole = latest.take(latest.is_whole)
            _check_step(memory, whole.take(slice(-RECENT, None)))
            _study(memory, whole)
    return Learned(len(new), len(new.spans()), len(log) - len(new), new.notes)


def blank_like(memory: Memory) -> Memory:
    """With no rule, and nothing learned."""
    return Memory(memory.system, None, memory.learner.forecaster.period, 0.0, 0)


def with_absent_input(memory: Memory, log: Rows) -> Rows:
    """The latest rows are shown to a spare learner, which works the input back as it would live."""
    if log.absent is None:
        return log
    system, spare, outside = log.system, blank_like(memory), log.outside.copy()
    reading, rows = system.outside.index(log.absent), log.latest(MOST_INFERRED)
    others = np.delete(log.outside[rows], reading, axis=1)
    needed = np.column_stack([log.position[rows], others, log.action[rows], log.reward[rows]])
    rows = rows[~np.isnan(needed).any(axis=1)]
    for row in rows.tolist():
        given = outside_at(system, log.outside[row].tolist())
        inputs = {name: given.pop(name) for name in system.inputs if name in given}
        before = state_at(system, log.position[row].tolist()) | given
        time = float(log.clock[row]) if log.is_timed else None
        decision = spare.decide(checked_request(system, before, log.names[log.unit[row]], time))
        after = state_at(system, log.next_position[row].tolist()) | inputs
        seen = float(log.reward[row]), checked_readings(system, after, ()), int(log.action[row])
        spare.observe(decision.id, *seen)
    for code in np.unique(log.unit[rows]).tolist():
        values = history_of(spare, log.names[code])[0]["value"][:, reading]
        outside[rows[log.unit[rows] == code][-len(values) :], reading] = values
    note = f"The log has no column {log.absent!r}, so it was worked back in {len(rows):,} rows."
    return replace(log, outside=outside, notes=(*log.notes, note))


def _study(memory: Memory, log: Rows) -> None:
    experience = memory.learner.student.experience
    before, after = experience.values(log.position), experience.values(log.next_position)
    era = np.zeros(len(log))
    experience.gather()
    experience.add_rows(np.column_stack([before, log.action, log.outside, log.reward, after, era]))
    memory.study()


def _check_step(memory: Memory, last: Rows) -> None:
    """So that `status` can say how well the step function fits before anything is at stake."""
    system, tally = last.system, memory.accounts.tally
    for row in range(len(last)) if system.step else ():
        readings = state_at(system, last.position[row].tolist())
        readings |= outside_at(system, last.outside[row].tolist())
        after, action = state_at(system, last.next_position[row].tolist()), int(last.action[row])
        try:
            chances = chances_of(system, readings, action)
            tally.add(system, chances, Outcome(float(last.reward[row]), after, action))
        except InputError as error:
            tally.failure = str(error)
