"""`Controller.fit`: what is learned from the rows of a log that are new."""

import math
from dataclasses import dataclass, replace

import numpy as np

from driftrl.control.constants import RECENT
from driftrl.control.forecasting.history import MOST_ROWS
from driftrl.control.inference import explaining_bounds
from driftrl.control.logs.merging import Receipts, are_new, check_suits, merge
from driftrl.control.logs.rows import Rows
from driftrl.control.loop import Loop
from driftrl.core.errors import InputError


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


def learn(loop: Loop, receipts: Receipts, log: Rows, overlap: int | None = None) -> Learned:
    check_suits(loop, log)
    is_new = are_new(loop, receipts, log, overlap)
    new = log if is_new.all() else log.take(is_new)
    if len(new):
        new = with_given(loop, new)
        # An input that was worked back agrees with the step function, so it is no evidence on it.
        latest = new.take(new.latest(MOST_ROWS))
        whole, new = latest.take(latest.is_whole), _worked_back(loop, new)
        merge(loop, receipts, new)
        if len(whole):
            _check_step(loop, whole.take(slice(-RECENT, None)))
            loop.learner.student.add_rows(
                np.column_stack([whole.calls, whole.reward, whole.next_state])
            )
            loop.learner.study()
    loop.outside_limits += (count := int(new.is_outside.sum()))
    notes = [
        "Rows whose state is outside its limits, and that gave only their outside readings: "
        f"{count:,}."
    ] * bool(count)
    return Learned(len(new), len(new.spans()), len(log) - len(new), (*new.notes, *notes))


def with_given(loop: Loop, log: Rows) -> Rows:
    """With each row's known readings, and its unit's settings as they are now."""
    system, learner, given = log.system, loop.learner, log.given.copy()
    if system.known:
        later = [
            0
            if log.is_timed
            else loop.fleet.unit(x).history.count
            - log.instant[log.unit.searchsorted(code) % len(log)]
            for code, x in enumerate(log.names)
        ]
        moments = np.column_stack([log.instant, log.clock]) + np.array(later)[log.unit, None]
        times, which = np.unique(moments, axis=0, return_inverse=True)
        like = learner.time._replace(is_date=log.has_dates)
        learner.known.forget()
        given[:, : len(system.known)] = learner.known.at(times[:, 0], times[:, 1], like, math.inf)[
            which.ravel()
        ]
    if system.settings:
        settings = np.array([list(loop.fleet.settings_of(name).values()) for name in log.names])
        given[:, len(system.drivers) :] = settings[log.unit]
    return replace(log, given=given)


def _worked_back(loop: Loop, log: Rows) -> Rows:
    """Where a row lacks one input and nothing else, the step function shows what that was."""
    system, is_missing = log.system, np.isnan(log.inputs)
    rows = (
        np.flatnonzero(is_missing.sum(axis=1) == 1)
        if system.step and not log.is_history
        else log.unit[:0]
    )
    rows = rows[np.isnan(log.take(rows).calls).sum(axis=1) == 1]
    if not len(rows):
        return log
    some, log = log.take(rows), replace(log, upper=log.upper.copy())
    seen = np.vstack([some.reward, some.next_state.T])
    place = (rows, is_missing[rows].argmax(axis=1))
    low, high = explaining_bounds(
        system, loop.learner.student.told, some.calls.T, seen, bool((log.inputs < 0).any())
    )
    log.inputs[place], log.upper[place] = low, np.where(high > low, high, np.nan)
    lack = (
        f"The log has no column {log.absent!r}, so it"
        if log.absent
        else "An input that was left empty"
    )
    note = f"{lack} was worked back in {np.isfinite(low).sum():,} rows."
    return replace(
        log,
        notes=(
            *log.notes,
            note
            + f" In {(high > low).sum():,} of them it is only bounded." * bool((high > low).any()),
        ),
    )


def _check_step(loop: Loop, last: Rows) -> None:
    """So that `status` can say how well the step function fits before anything is at stake."""
    system, tally = last.system, loop.accounts.tally
    for row in range(len(last)) if system.step else ():
        readings = system.readings_at(last.state[row], last.action[row], last.given[row])
        after = system.state_space.decode(last.next_state[row].tolist())
        try:
            tally.add(system, system.outcomes(readings), float(last.reward[row]), after)
        except InputError as error:
            tally.failure = str(error)
