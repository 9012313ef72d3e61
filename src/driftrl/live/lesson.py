"""The rows of a log that are new to an agent, placed on the agent's clock."""

from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Bools, Floats, Ints, Records, records
from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_HORIZON
from driftrl.io.log import Log
from driftrl.io.spelling import option
from driftrl.live.agent import Agent
from driftrl.live.receipts import MAX_RECEIPTS, Digests, Receipt
from driftrl.live.timeline import Timeline, interval_of, missed_steps


class Lesson(NamedTuple):
    experience: Records
    origin: int
    receipts: tuple[Receipt, ...]  # all that the agent will hold afterwards
    notes: list[str]


def lesson_for(
    agent: Agent, log: Log, timeline: Timeline, reward: Floats, next_state: Ints
) -> Lesson:
    order, readings = timeline.order, timeline.readings
    digests = Digests((log.state * agent.n_actions + log.action)[order], log.reward[order])
    known = _known_rows(agent, log, timeline, digests)
    notes = [f"Left out the first {known:,} row(s), which the agent had learned"] if known else []
    rows, whole = order[known:], np.int64
    experience = records(
        len(rows), state=whole, action=whole, reward=np.float64, next_state=whole, gap=whole
    )
    experience["state"], experience["action"] = log.state[rows], log.action[rows]
    experience["next_state"] = next_state[rows]
    experience["reward"] = agent._as_learned(reward[rows])
    origin, interval = 0, None
    if timeline.clock == "step" and log.step is not None:
        origin, experience["gap"] = _gaps_by_step(agent, log, rows, log.step[rows])
    elif readings is not None:
        interval, experience["gap"] = _gaps_by_time(agent, log, rows, readings, known)
    receipt = Receipt(
        rows=len(rows),
        digest=digests.of(known, len(log)),
        samples=digests.samples(known),
        series=log.series,
        clock=timeline.clock,
        last=None if readings is None else float(readings[-1]),
        interval=interval,
        steps=agent.steps + origin + len(rows) + int(experience["gap"].sum()),
    )
    return Lesson(experience, origin, (*agent._logs, receipt)[-MAX_RECEIPTS:], notes)


def _known_rows(agent: Agent, log: Log, timeline: Timeline, digests: Digests) -> int:
    """How many of the oldest rows the agent has learned. Any other repeat is refused."""

    def may_overlap(receipt: Receipt) -> bool:
        if timeline.readings is None or receipt["last"] is None:
            return True
        is_comparable = receipt["clock"] == timeline.clock
        return not (is_comparable and timeline.readings[0] > receipt["last"])

    earlier = list(filter(may_overlap, agent._logs))
    known = digests.leading_rows_in(earlier)
    if known == len(log):
        way_out = " If they are new and only look alike, number them on in a step column"
        raise InputError(
            f"the agent has already learned all {known:,} row(s) of {log.table.path}."
            + (way_out if log.step is None and not log.times else "")
        )
    if (repeat := digests.first_row_in(earlier, known)) is not None:
        place = log.table.place(int(timeline.order[repeat]))
        raise InputError(
            f"{log.table.path} overlaps a log that the agent has already learned, as at {place}. "
            "Keep only the new rows"
        )
    return known


def _gaps_by_step(agent: Agent, log: Log, rows: Ints, steps: Ints) -> tuple[int, Ints]:
    """The step at which the learner's clock starts, and the gap before each row."""
    _refuse(
        log,
        rows,
        steps < agent.steps,
        "step",
        f"is in the agent's past: its next step is {agent.steps:,}. Remove the rows that it has "
        "seen or, if the count began again, the column",
    )
    # A new agent does not age through the time before its log, but it keeps the phase.
    first = int(steps[0])
    origin = 0 if agent.steps else first - first % int(agent.told.get("period") or 1)
    start = agent.steps + origin
    complaint = f"is over {MAX_HORIZON:,} steps after the start; count decisions, not time"
    _refuse(log, rows, steps - start > MAX_HORIZON, "step", complaint)
    return origin, np.diff(steps, prepend=start - 1) - 1


def _gaps_by_time(
    agent: Agent, log: Log, rows: Ints, seconds: Floats, known: int
) -> tuple[float | None, Ints]:
    """The seconds in a step, and the gap before each row."""
    timed = [
        each for each in agent._logs if (each["clock"], each["series"]) == ("time", log.series)
    ]
    interval, new = interval_of(seconds), seconds[known:]
    last, lived = float(new[0]), 0
    if timed:
        latest = timed[-1]
        last, lived = latest["last"] or 0.0, agent.steps - latest["steps"]
        interval = interval or latest["interval"]
        _refuse(
            log,
            rows,
            new < last if known else new <= last,
            "time",
            "is no later than the last row that the agent learned. Remove the rows that it has "
            f"seen or, if the clock began again, give {option('time', 'none')}",
        )
        # The agent's own decisions since then must fit in before these rows, give or take.
        decisions = agent.steps - agent._logs[-1]["steps"]
        _refuse(
            log,
            rows,
            new < last + decisions * (interval or 0) / 2,
            "time",
            f"falls among the {decisions:,} steps that the agent has taken since its last log. "
            "Remove the rows that it has seen or, if it has seen none, give "
            + option("time", "none"),
        )
    if interval is None:
        return None, np.zeros(len(rows), np.int64)
    gaps = missed_steps(np.concatenate([[last], new]), interval)
    gaps[0] = max(0, gaps[0] - lived)
    complaint = f"is over {MAX_HORIZON:,} steps of {interval:g} s after the start"
    _refuse(log, rows, gaps.cumsum() > MAX_HORIZON, "time", complaint)
    return interval, gaps.astype(np.int64)


def _refuse(log: Log, rows: Ints, wrong: Bools, column: str, complaint: str) -> None:
    if wrong.any():
        log.table.take(rows).refuse(wrong, log.columns[column], complaint)
