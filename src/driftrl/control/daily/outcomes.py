"""What a file of outcomes has to teach.

A row belongs to its unit's step at about that time. It answers that step's decision if that is
pending, and otherwise corrects the step's inputs. A row with no step is history.
"""

from typing import Any

import numpy as np
import pandas as pd

from driftrl.control.controller import Controller
from driftrl.control.daily.sheet import Reading, Sheet
from driftrl.control.forecasting.history import DRAWN, INSTANT, UPPER, VALUE, WALL, cells
from driftrl.control.forecasting.schedule import DAY
from driftrl.control.frames import CENSORED
from driftrl.control.logs import columns as logged
from driftrl.control.loop import Loop
from driftrl.io.table import Source, Table
from driftrl.systems.space import plain_number
from driftrl.systems.system import System


def outcomes_in(system: System, source: Source, reading: Reading) -> Sheet:
    optional = [*system.signals, *map(CENSORED.format, system.inputs)]
    table = Table(source, (*system.inputs, "reward", *optional, *system.action_space.names))
    optional += logged.names_in(table, system.action_space)
    if system.step:
        return Sheet(table, list(system.inputs), ["reward", *optional], reading)
    return Sheet(table, [*system.inputs, "reward"], optional, reading)


def steps_of(loop: Loop, since: float, by_date: bool) -> pd.DataFrame:
    """The units' steps from a time on, each with the id of its pending decision or else −1."""
    names, found = [], [np.empty((3, 0))]
    for name, unit in loop.fleet.units.items():
        rows, first = unit.history.rows, unit.history.dropped
        ids, steps = np.full(len(rows), -1), first + np.arange(len(rows))
        for id in sorted(unit.waiting):
            ids[steps == loop.outcomes.pending[id].step] = id
        instants = rows[:, WALL] // DAY * DAY if by_date else rows[:, INSTANT]
        found.append(np.array([instants, steps, ids])[:, instants >= since])
        names += [name] * found[-1].shape[1]
    table = pd.DataFrame(np.hstack(found).T, columns=["instant", "step", "id"])
    return table.assign(unit=pd.Series(names, dtype=str))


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
    steps = steps_of(controller._loop, keys["instant"].min() - slack, by_date).sort_values(
        "instant"
    )
    keys = pd.merge_asof(
        keys, steps, on="instant", by="unit", tolerance=slack, direction="nearest"
    ).set_index(keys.index)
    rows, is_pending, is_new = rows.loc[keys.index], keys["id"] >= 0, keys["step"].isna()
    controller.observe_many(rows[is_pending].assign(id=keys["id"][is_pending].astype(int)))
    notes = [f"Learned the outcomes of {is_pending.sum():,} decisions."]
    is_old = ~is_pending & ~is_new
    if corrected := _correct(controller._loop, keys[is_old], rows[is_old]):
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


def _correct(loop: Loop, keys: pd.DataFrame, rows: pd.DataFrame) -> int:
    """Forecasts and the rule follow a corrected input. The guard's accounts stay as they are."""
    inputs, corrected = list(loop.system.inputs), 0
    values, steps = rows[inputs].to_numpy(float), keys["step"].to_numpy(int)
    is_censored = rows[list(map(CENSORED.format, inputs))].to_numpy(bool)
    for name, own in keys.groupby("unit").indices.items() if inputs else ():
        unit = loop.fleet.units[str(name)]
        held, places = unit.history.rows, steps[own] - unit.history.dropped
        value, upper, drawn = (cells(held, x)[:, -len(inputs) :] for x in (VALUE, UPPER, DRAWN))
        differs = (value[places] != values[own]) | (np.isinf(upper[places]) != is_censored[own])
        for row, column in np.argwhere(differs & ~np.isnan(values[own])).tolist():
            place = places[row], column
            value[place] = drawn[place] = values[own[row], column]
            upper[place], corrected = (
                np.inf if is_censored[own[row], column] else np.nan,
                corrected + 1,
            )
            if np.isnan(value[places[row] + 1 :, column]).all():
                unit.latest[inputs[column]] = plain_number(float(value[place]))
    if corrected:
        loop.learner.forecaster.review()
    return corrected
