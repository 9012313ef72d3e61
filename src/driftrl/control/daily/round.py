"""One round of the job: learn the outcomes that have come, and then decide."""

from typing import Any

import numpy as np
import pandas as pd

from driftrl.control.constants import MAX_HORIZON
from driftrl.control.controller import Controller
from driftrl.control.daily.outcomes import learn, outcomes_in
from driftrl.control.daily.sheet import Reading, Sheet
from driftrl.control.daily.steps import Steps
from driftrl.control.forecasting.schedule import DAY
from driftrl.control.logs import columns as logged
from driftrl.core.errors import InputError
from driftrl.io.spelling import option
from driftrl.io.table import Source, Table
from driftrl.systems.system import System

_NAMED_UNITS = 5


def run_round(
    controller: Controller,
    today: Source,
    outcomes: "Source | None",
    ahead: "Source | None",
    reading: Reading,
) -> tuple[pd.DataFrame, list[str]]:
    """The decisions, and what there is to say of the round."""
    system, past = controller.system, Steps(controller)
    sheet, decided, pace = _readings_in(controller, today, reading), past.decisions, past.pace
    came = None if outcomes is None else outcomes_in(system, outcomes, reading)
    outside = list(system.outside)
    coming = None if ahead is None else Sheet(Table(ahead, outside), [], outside, reading)
    # Stock is counted at some hour, and sales are kept by the day.
    by_date = bool(came and came.has_only_dates and not 0 < pace < DAY / 2)
    for each in (sheet, came, coming) if by_date else ():
        if each:
            each.keep_only_dates()
    keys, now = sheet.keys, sheet.keys.set_index("unit")["instant"]
    sheet.refuse(
        keys["instant"] < keys["unit"].map(past.latest(by_date)),
        "is earlier than its unit's last step. Is this an old file? If the last run had a wrong "
        "date, go back to the copy of the state that ends in .before",
    )
    asked = pd.concat(
        [keys, sheet.readings(system.state_space), sheet.numbers(system.signals)], axis=1
    )
    notes = learn(controller, came, now, pace / 4, by_date) if came else []
    if coming:
        asked["ahead"] = _told(system, coming, now, past.pace)
    if new := [repr(name) for name in now.index if name and not past.has_unit(name)]:
        named = ", ".join(new[:_NAMED_UNITS]) + ", ..." * (len(new) > _NAMED_UNITS)
        notes.append(f"New units, of which nothing is known yet: {len(new):,} ({named}).")
    settings = sheet.numbers(tuple(system.settings)).to_dict("records")
    for unit, row in zip(now.index, settings, strict=False):
        if given := {str(name): value for name, value in row.items() if value == value}:
            controller.configure(given, unit=unit or None)
    decisions = controller.decide_many(asked)
    if stand := (decisions["id"] < decided).sum():
        notes.append(f"An earlier run made {stand:,} decisions on these readings, and they stand.")
    return decisions.drop(columns=[] if now.index.any() else ["unit"]), notes


def _readings_in(controller: Controller, source: Source, reading: Reading) -> Sheet:
    system = controller.system
    table = Table(source, system.seen)
    state = logged.names_in(table, system.state_space)
    sheet = Sheet(table, [*state, *system.signals], list(system.settings), reading)
    for column in map(sheet.columns.__getitem__, state):
        sheet.table.refuse(
            sheet.table.text(column) == "", column, "stands where a reading is needed"
        )
    sheet.refuse(
        sheet.keys["unit"].duplicated(), f"is a second row for its unit. See {option('unit')}"
    )
    return sheet


def _told(system: System, sheet: Sheet, now: Any, pace: float) -> list[Any]:
    """Each unit's `ahead`. With no history to show the pace, the file's own times do."""
    if not sheet.columns:
        raise InputError(f"{sheet.table.path} has none of the columns {', '.join(system.outside)}")
    rows = pd.concat([sheet.keys, sheet.numbers(tuple(sheet.columns))], axis=1)
    pace = pace or np.diff(np.unique([*now, *rows["instant"]])).min(initial=np.inf)
    rows["lead"] = np.rint((rows["instant"] - rows["unit"].map(now)) / pace)
    sheet.refuse(
        rows.duplicated(["unit", "lead"]) & rows["lead"].notna(),
        "is in the same step as another row of its unit",
    )
    found = {}
    for unit, own in rows[rows["lead"].between(0, MAX_HORIZON - 2)].groupby("unit"):
        steps = np.full((len(sheet.columns), int(own["lead"].max()) + 1), np.nan)
        steps[:, own["lead"].to_numpy(int)] = own[list(sheet.columns)].to_numpy().T
        found[unit] = {
            x: y[int(x in system.signals) :] for x, y in zip(sheet.columns, steps, strict=True)
        }
    return [found.get(unit) for unit in now.index]
