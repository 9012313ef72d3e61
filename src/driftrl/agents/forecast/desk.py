"""The compiled side of the learner: one implementation for simulation and for live use."""

from typing import NamedTuple

import numpy as np

from driftrl.agents.forecast.outside.learning import settle
from driftrl.agents.forecast.outside.predictor import Predictor
from driftrl.agents.forecast.outside.track import Track
from driftrl.agents.forecast.planning.backup import Values
from driftrl.agents.forecast.planning.lattice import Lattice
from driftrl.agents.forecast.planning.lookahead import Plan, Question, look_ahead
from driftrl.agents.forecast.planning.pages import Pages
from driftrl.agents.forecast.planning.sweeping import Sweeper, sweep
from driftrl.core.arrays import Floats, Records
from driftrl.jit.compile import compiled_apart, kernel, part

# What only Python can do, and must before the decision is asked for again.
DONE, REVIEW, NODES, ROOM, PAGES = range(5)


@part
class Desk(NamedTuple):
    """All that one unit's decision needs."""

    model: Predictor
    lattice: Lattice
    pages: Pages
    values: Values
    sweeper: Sweeper
    question: Question
    agenda: Records
    track: Track
    plan: Plan


@compiled_apart
def appraise(desk: Desk, clock: float, signals: Floats, ahead: Floats) -> int:
    """Weigh each action into `question.worth`, and open the step's row. Or return a chore."""
    track, agenda, lattice = desk.track, desk.agenda[0], desk.lattice
    now = track.marks[0]["written"]
    if now == len(track.rows) and agenda["chore"] != ROOM:
        agenda["chore"] = ROOM
        return ROOM
    if agenda["rows"] >= agenda["review_at"]:
        return REVIEW
    for reading in range(len(signals)):
        agenda["has_strayed"] |= not lattice.suits(reading, signals[reading])
    for lead in range(len(ahead)):
        for reading in range(ahead.shape[1]):
            agenda["has_strayed"] |= not lattice.covers(reading, ahead[lead, reading])
    if agenda["has_strayed"]:
        return NODES
    # Rows are still waiting if their inputs never came, or if a review left them for later.
    settle(desk.model, track)
    row = track.rows[now % len(track.rows)]
    track.clocks[now % len(track.rows)] = clock
    for reading in range(len(row)):
        row[reading]["value"] = signals[reading] if reading < len(signals) else np.nan
        row[reading]["told"] = ahead[0, reading] if len(ahead) else np.nan
    model, pages, values = desk.model, desk.pages, desk.values
    if not sweep(desk.sweeper, values, lattice, pages, model):
        return PAGES
    if not look_ahead(model, track, lattice, pages, values, desk.plan, desk.question, ahead):
        return PAGES
    desk.sweeper.earn_a_step()
    agenda["chore"] = DONE
    track.marks[0]["written"] += 1
    if len(signals) == len(row):
        record(desk, now, signals[:0])
    return DONE


@compiled_apart
def record(desk: Desk, step: int, inputs: Floats) -> None:
    """Enter the inputs that followed the decision of `step`. NaN stands for one not seen."""
    track, agenda = desk.track, desk.agenda[0]
    marks = track.marks[0]
    if marks["written"] - step >= len(track.rows):
        return
    row = track.rows[step % len(track.rows)]
    for index in range(len(inputs)):
        reading = len(row) - len(inputs) + index
        row[reading]["value"] = inputs[index]
        agenda["has_strayed"] |= not desk.lattice.suits(reading, inputs[index])
    marks["newest"] = max(marks["newest"], step)
    agenda["rows"] += 1
    settle(desk.model, track)


@kernel
def live_appraise(desk: Desk, clock: float, signals: Floats, ahead: Floats) -> int:
    return appraise(desk, clock, signals, ahead)


@kernel
def live_record(desk: Desk, step: int, inputs: Floats) -> None:
    record(desk, step, inputs)
