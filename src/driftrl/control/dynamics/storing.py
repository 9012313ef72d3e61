"""A student as plain data. Its experience lasts for ever, and its snapshot while the system
does."""

from dataclasses import asdict
from typing import Any

import numpy as np

from driftrl.agents.contract.invariants import like, require, within
from driftrl.control.dynamics.calibration import Calibration
from driftrl.control.dynamics.experience import MOST_ROWS, Experience
from driftrl.control.dynamics.model import Settled
from driftrl.control.dynamics.probing import Prober
from driftrl.control.dynamics.process import MOST_SETTING
from driftrl.control.dynamics.student import MOST_BETWEEN_CHECKS, Progress, Student
from driftrl.control.dynamics.target import Choice, Effort
from driftrl.core.arrays import Floats
from driftrl.systems.space import Axis


def experience_of(student: Student) -> dict[str, Any]:
    """Each column goes by name, and with its words if it has any."""
    system, experience = student.system, student.experience
    axes = system.state_space.axes, system.action_space.axes
    state, action = (
        [[x.name, x.levels.values if x.levels and x.is_words else None] for x in each]
        for each in axes
    )
    rows = np.concatenate([experience.rows, experience.with_era(experience.steps)])
    named = {"state": state, "action": action, "given": list(system.given)}
    return named | {"rows": rows, "steps": len(experience.steps), "era": experience.era}


def snapshot_of(student: Student) -> dict[str, Any]:
    calibration, choices = student.model.settled
    return {
        "unread": student.experience.unread,
        "progress": asdict(student.progress),
        "recent": student.recent,
        "fitted": student.model.rows,
        "choices": [list(each) for each in choices],
        "calibration": [list(calibration.factors.items()), calibration.terms],
        "prober": student.prober and list(student.prober),
    }


def restore(student: Student, stored: dict[str, Any], snapshot: dict[str, Any]) -> None:
    """Fill a new student of the same system, so that it goes on exactly."""
    experience, count = student.experience, int(stored["steps"])
    rows = _checked(stored["rows"], experience)
    within(np.array([count, snapshot["unread"] + count]), 0, len(rows) + 1, "the experience")
    experience.rows, experience.era = rows[: len(rows) - count], int(stored["era"])
    experience.steps = rows[len(rows) - count :, :-1].tolist()
    experience.unread = int(snapshot["unread"])
    counts: Any = {key: int(each) for key, each in snapshot["progress"].items()}
    student.progress = Progress(**counts)
    within(np.array(student.progress.due), 1, MOST_BETWEEN_CHECKS + 1, "the experience")
    like(snapshot["recent"][:, :0], student.recent, "the learned step")
    student.recent = np.array(snapshot["recent"])
    choices = [Choice(*each) for each in snapshot["choices"]]
    (factors, terms) = snapshot["calibration"]
    require(len(choices) == len(student.model.targets), "the learned step")
    for settings, _ in choices:
        require(
            settings is None or (np.abs(settings) <= MOST_SETTING).all(),
            "the learned step",
        )
    settled = Settled(Calibration({int(x): float(y) for x, y in factors}, terms), choices)
    student.adopt(student.fitted(_checked(snapshot["fitted"], experience), Effort.REPEAT, settled))
    if snapshot["prober"] and student.grid:
        like(Prober(*snapshot["prober"]), Prober.new(student.grid), "the probes")
        student.prober = Prober(*map(np.array, snapshot["prober"]))


def carry_over(student: Student, stored: dict[str, Any], is_other_step: bool) -> None:
    """Give a new student what still has a meaning in its system.

    Another step function may tell of new costs or a new plant, so the old steps are an earlier era.
    """
    system, old, experience = student.system, stored["rows"], student.experience
    state = dict(map(tuple, stored["state"]))
    action = dict(map(tuple, stored["action"]))
    given = stored["given"]
    names = [*state, *action, *given]
    require(old.ndim == 2 and old.shape[1] == len(names) + 2 + len(state), "the experience")
    axes = system.state_space.axes, system.action_space.axes
    if [state.keys(), action.keys()] != [{x.name for x in each} for each in axes] or not len(old):
        return
    words, unseen = state | action, np.full(len(old), np.nan)
    before = [_translated(old[:, names.index(x.name)], words[x.name], x) for x in axes[0] + axes[1]]
    after = [
        _translated(old[:, len(names) + 1 + names.index(x.name)], words[x.name], x) for x in axes[0]
    ]
    readings = [
        old[:, names.index(x)]
        if x in given
        else np.full(len(old), system.settings.get(x, unseen[0]))
        for x in system.given
    ]
    rows = np.column_stack([*before, *readings, old[:, len(names)], *after, old[:, -1]])
    experience.rows = _checked(rows[~np.isnan(rows[:, : len(before)]).any(axis=1)], experience)
    experience.era = int(stored["era"]) + bool(system.step and is_other_step)
    student.progress.age = student.progress.unfitted = int(
        (experience.rows[:, -1] == experience.era).sum()
    )


def _translated(column: Floats, words: list[str] | None, axis: Axis) -> Floats:
    if not (words or axis.is_words):
        return np.where((column >= axis.low) & (column <= axis.high), column, np.nan)
    places = {
        word: place
        for place, word in enumerate(axis.levels.values if axis.levels and axis.is_words else ())
    }
    new = np.array([*(places.get(word, np.nan) for word in words or ()), np.nan])
    return new[
        np.nan_to_num(column, nan=-1).astype(np.int64) if words else np.full(len(column), -1)
    ]


def _checked(rows: Floats, experience: Experience) -> Floats:
    like(rows[:0], experience.rows[:0], "the experience")
    is_known = ~np.isnan(rows[:, [*range(experience.action.stop), experience.reward, -1]])
    require(
        len(rows) <= 2 * MOST_ROWS and is_known.all() and not np.isinf(rows).any(), "the experience"
    )
    return np.array(rows)
