"""What a file of outcomes has to teach.

A row belongs to its unit's step at about that time. It answers that step's decision if that is
pending, and otherwise corrects the step's inputs. A row with no step is history.
"""

from typing import Any

import numpy as np
import pandas as pd

from driftrl.control.controller import Controller
from driftrl.control.daily.sheet import Reading, Sheet
from driftrl.control.daily.steps import Steps
from driftrl.control.frames import CENSORED
from driftrl.control.logs import columns as logged
from driftrl.io.table import Source, Table
from driftrl.systems.system import System


def outcomes_in(system: System, source: Source, reading: Reading) -> Sheet:
    optional = [*system.signals, *map(CENSORED.format, system.inputs)]
    table = Table(source, (*system.inputs, "reward", *optional, *system.action_space.names))
    optional += logged.names_in(table, system.action_space)
    if system.step:
        return Sheet(table, list(system.inputs), ["reward", *optional], reading)
    return Sheet(table, [*system.inputs, "reward"], optional, reading)


def learn(
    controller: Controller, sheet: Sheet, now: "pd.Series[float]", slack: Any, by_date: bool
) -> list[str]:
    """Only what came before each unit's time `now`, so that a second run finds nothing new."""
    system, flags = controller.system, list(map(CENSORED.format, controller.system.inputs))
    values = [sheet.numbers((*system.outside, "reward")), sheet.readings(system.action_space)]
    rows = pd.concat(values, axis=1)
    rows[flags] = np.isinf(logged.upper_bounds(sheet.table, system, sheet.columns))
    keys = sheet.keys.astype({"unit": str})
    is_again = pd.concat([keys, rows], axis=1).duplicated()
    is_clash = keys.duplicated(["unit", "instant"]) & ~is_again
    sheet.refuse(is_clash, "is also the time of a different row of its unit")
    is_early = keys["instant"] >= keys["unit"].map(now) - slack
    keys = keys[~is_early & ~is_again].sort_values("instant", kind="stable")
    past = Steps(controller)
    steps = past.since(keys["instant"].min() - slack, by_date)
    keys = pd.merge_asof(
        keys, steps, on="instant", by="unit", tolerance=slack, direction="nearest"
    ).set_index(keys.index)
    rows, is_pending, is_new = rows.loc[keys.index], keys["id"] >= 0, keys["step"].isna()
    controller.observe_many(rows[is_pending].assign(id=keys["id"][is_pending].astype(int)))
    notes = [f"Learned the outcomes of {is_pending.sum():,} decisions."]
    is_old = ~is_pending & ~is_new
    if corrected := past.correct(keys[is_old], rows[is_old]):
        notes.append(f"Corrected the inputs of {corrected:,} earlier steps.")
    if system.outside and is_new.any():
        history = pd.concat([keys[["unit", "time"]], rows[[*system.outside, *flags]]], axis=1)[
            is_new
        ]
        learned = controller.fit(
            history, time="time", unit="unit" if history["unit"].any() else "none"
        )
        notes.append(f"Learned {learned.rows:,} rows of history.")
    if is_early.any():
        notes.append(f"Left {is_early.sum():,} outcomes for a later run, as they are not yet past.")
    return notes
