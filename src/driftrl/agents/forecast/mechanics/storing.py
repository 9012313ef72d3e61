"""The student as plain data. Only its experience outlasts a change of the system."""

from dataclasses import asdict
from typing import Any

import numpy as np

from driftrl.agents.contract.invariants import like, require, within
from driftrl.agents.forecast.mechanics.experience import MOST_ROWS, Experience
from driftrl.agents.forecast.mechanics.model import Model
from driftrl.agents.forecast.mechanics.process import LEAST_SETTING, MOST_SETTING
from driftrl.agents.forecast.mechanics.student import MOST_BETWEEN_CHECKS, Progress, Student
from driftrl.agents.forecast.mechanics.target import Choice, Effort
from driftrl.core.arrays import Floats
from driftrl.systems.levels import Levels


def experience_of(student: Student) -> dict[str, Any]:
    system, experience = student.system, student.experience
    return {
        "state": [[name, list(levels)] for name, levels in system.state.items()],
        "actions": list(system.actions),
        "outside": list(system.outside),
        "rows": np.concatenate([experience.rows, experience.rows_of(experience.steps)]),
        "steps": len(experience.steps),
        "era": experience.era,
    }


def snapshot_of(student: Student) -> dict[str, Any]:
    prober = student.prober
    return {
        "unread": student.experience.unread,
        "progress": asdict(student.progress),
        "recent": student.recent,
        "fitted": student.model.rows,
        "choices": [list(each.choice) for each in student.model.targets],
        "hint": student.model.hint,
        "prober": [prober.bonus, prober.tries, prober.probes],
    }


def restore(student: Student, stored: dict[str, Any], snapshot: dict[str, Any]) -> None:
    """Fill a new student of the same system, so that it goes on exactly."""
    experience, count = student.experience, int(stored["steps"])
    rows = _checked(stored["rows"], experience)
    within(np.array([count, snapshot["unread"] + count]), 0, len(rows) + 1, "the experience")
    experience.rows, experience.era = rows[: len(rows) - count], int(stored["era"])
    experience.steps = experience.steps_of(rows[len(rows) - count :])
    experience.unread = int(snapshot["unread"])
    counts: Any = {key: int(each) for key, each in snapshot["progress"].items()}
    student.progress = Progress(**counts)
    within(np.array(student.progress.due), 1, MOST_BETWEEN_CHECKS + 1, "the experience")
    like(snapshot["recent"][:, :0], student.recent, "the learned step")
    student.recent = np.array(snapshot["recent"])
    for target, array in zip(student.prober[:3], snapshot["prober"], strict=True):
        like(array, target, "the probes")
        require(np.isfinite(array).all() and (array >= 0).all(), "the probes")
        target[...] = array
    choices = [Choice(*each) for each in snapshot["choices"]]
    require(len(choices) == len(student.model.targets), "the learned step")
    for each in choices:
        if each.settings is not None:
            is_sound = (each.settings >= LEAST_SETTING) & (each.settings <= MOST_SETTING)
            require(is_sound.all(), "the learned step")
    hint, fitted = snapshot["hint"], _checked(snapshot["fitted"], experience)
    like(hint, student.model.hint, "the learned step")
    within(hint, 0, np.inf, "a factor")
    student.adopt(Model(experience, fitted, choices, hint, Effort.REPEAT))


def carry_over(student: Student, stored: dict[str, Any]) -> None:
    """Give a new student what still has a meaning in its system, as an era that is over.

    A new step function may tell of new costs or a new plant, and then it must be heard first.
    """
    system, old = student.system, stored["rows"]
    state, outside = dict(map(tuple, stored["state"])), list(stored["outside"])
    require(old.ndim == 2 and old.shape[1] == 2 * len(state) + len(outside) + 3, "the experience")
    if state.keys() != system.state.keys() or not len(old):
        return
    names, reward = [*state, "action", *outside], len(state) + 1 + len(outside)
    before, after = (
        [
            _translated(old[:, first + names.index(each.name)], state[each.name], each)
            for each in system.levels
        ]
        for first in (0, reward + 1)
    )
    actions = _renumbered(old[:, len(state)], stored["actions"], system.action_levels)
    unseen = np.full(len(old), np.nan)
    readings = [old[:, names.index(name)] if name in outside else unseen for name in system.outside]
    rows = np.column_stack([*before, actions, *readings, old[:, reward], *after, old[:, -1]])
    rows = rows[~np.isnan(rows[:, : len(state) + 1]).any(axis=1)]
    experience = student.experience
    experience.rows = _checked(rows, experience)
    experience.era = int(stored["era"]) + bool(system.step_call)
    if not system.step_call:
        student.progress.age = student.progress.unfitted = len(rows)


def _translated(column: Floats, old: list[Any], levels: Levels) -> Floats:
    if levels.is_words or isinstance(old[0], str):
        is_same_kind = levels.is_words and isinstance(old[0], str)
        return _renumbered(column, old, levels) if is_same_kind else np.full(len(column), np.nan)
    margin = np.ptp(levels.values) / max(1, 2 * len(levels) - 2)
    is_inside = (column >= levels.values[0] - margin) & (column <= levels.values[-1] + margin)
    return np.where(is_inside, column, np.nan)


def _renumbered(column: Floats, old: list[Any], levels: Levels) -> Floats:
    places = {value: place for place, value in enumerate(levels.values)}
    new = np.array([*(places.get(value, np.nan) for value in old), np.nan])
    return new[np.nan_to_num(column, nan=-1).astype(np.int64)]


def _checked(rows: Floats, experience: Experience) -> Floats:
    like(rows[:0], experience.rows[:0], "the experience")
    system, axes = experience.system, experience.action
    is_known = ~np.isnan(rows[:, [*range(axes + 1), experience.reward, -1]])
    require(len(rows) <= 2 * MOST_ROWS and is_known.all(), "the experience")
    require(not np.isinf(rows).any(), "the experience")
    for axis, levels in enumerate((*system.levels, system.action_levels)):
        if levels.is_words or axis == axes:
            within(rows[:, axis], 0, len(levels), "the experience")
    return np.array(rows)
