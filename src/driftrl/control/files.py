"""The controller file (see docs). It holds no code, so loading takes the system again.

Its *knowledge* is the histories and the experience, from which any version can rebuild the rest.
Its *snapshot* is the exact arrays, which serve only while the code and the system match.
"""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import timedelta, timezone
from functools import cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from driftrl.agents.contract.invariants import require
from driftrl.control import records
from driftrl.control.dynamics import storing as dynamics
from driftrl.control.dynamics.student import Student
from driftrl.control.forecasting import storing as forecasting
from driftrl.control.forecasting.forecaster import Forecaster
from driftrl.control.forecasting.history import INSTANT, VALUE, WALL, History, Moment, cells
from driftrl.control.forecasting.predictor import Predictor
from driftrl.control.forecasting.tracks import Tracks
from driftrl.control.learner import Learner
from driftrl.control.loop import Loop
from driftrl.control.planning.choosing import Planners
from driftrl.control.tally import StepTally
from driftrl.control.times import Time
from driftrl.io.container import Container
from driftrl.jit.fingerprint import fingerprint
from driftrl.systems.space import Range, Space
from driftrl.systems.system import System

FILE = Container("controller", 2)
_DIGESTED = 256  # stored digests depend on it


def manifest_of(loop: Loop) -> dict[str, Any]:
    learner, fleet, time = loop.learner, loop.fleet, loop.learner.time
    histories = [each.history for each in fleet.units.values()]
    zone = getattr(time.zone, "key", None) or getattr(time.zone, "zone", None)
    return {
        "outline": _outline(loop.system),
        "period": learner.forecaster.period,
        "counts": {name: getattr(owner, name) for name, owner in _counters(loop).items()},
        "time": [
            *time.moment,
            time.is_date,
            time.zone and (zone or time.moment.wall - time.moment.instant),
        ],
        "fleet": [fleet.all_paused, sorted(fleet.exceptions), fleet.common, fleet.own],
        "tally": asdict(loop.accounts.tally),
        **records.stored(loop),
        "knowledge": {
            "is_timed": learner.forecaster.is_timed,
            "histories": forecasting.stored_histories(histories, loop.system.drivers),
            "experience": dynamics.experience_of(learner.student),
            "digest": [calls := _latest_calls(learner), learner.student.told.digest(calls)],
        },
        "snapshot": {
            "version": _version(),
            "forecaster": forecasting.snapshot_of(learner.forecaster, histories),
            "student": dynamics.snapshot_of(learner.student),
            "planners": learner.planners.stored(),
            "tabular": learner.tabular and learner.tabular.stored(),
            "memories": records.joined([each.memory for each in fleet.units.values()]),
        },
    }


def readings_of(manifest: dict[str, Any]) -> set[str]:
    outline = manifest["outline"]
    return {*(name for name, _ in outline["state"]), *outline["inputs"], *outline["signals"]}


def fill(loop: Loop, manifest: dict[str, Any]) -> str:
    """Make a new loop into the stored one. Return what had to be worked out afresh."""
    system, learner, fleet, knowledge = loop.system, loop.learner, loop.fleet, manifest["knowledge"]
    for name, value in manifest["counts"].items():
        require(bool(owner := _counters(loop).get(name)), "the counts")
        setattr(owner, name, type(getattr(owner, name))(value))
    instant, wall, is_date, zone = manifest["time"]
    zone = (
        ZoneInfo(zone)
        if isinstance(zone, str)
        else None
        if zone is None
        else timezone(timedelta(seconds=round(zone)))
    )
    learner.time = Time(Moment(float(instant), float(wall)), bool(is_date), zone)
    fleet.all_paused, exceptions, common, own = manifest["fleet"]
    fleet.exceptions = set(exceptions)
    for name, settings in (None, common), *own.items():
        fleet.configure(name, {x: y for x, y in settings.items() if x in system.settings})
    histories = forecasting.restored_histories(knowledge["histories"], system.drivers)
    is_same = manifest["outline"] == _outline(system)
    records.restore(loop, manifest, histories, is_same)
    snapshot = manifest["snapshot"] if manifest["snapshot"].get("version") == _version() else None
    has_forecasts = _fill_forecaster(learner, knowledge, histories, snapshot)
    calls, digest = knowledge["digest"]
    is_other_step = not is_same or (
        digest is not None
        and (
            knowledge["experience"]["given"] != list(system.given)
            or digest != learner.student.told.digest(calls)
        )
    )
    if is_other_step:
        loop.accounts.start_on_another_step()
    else:
        loop.accounts.tally = StepTally(**manifest["tally"])
    if snapshot is None or is_other_step or not has_forecasts:
        dynamics.carry_over(learner.student, knowledge["experience"], is_other_step)
        learner.study()
        return "plans" if has_forecasts else "forecasts and plans"
    dynamics.restore(learner.student, knowledge["experience"], snapshot["student"])
    if learner.tabular:
        learner.tabular.restore(snapshot["tabular"])
    if learner.planners.restore(snapshot["planners"], learner.student.dynamics):
        for unit, memory in zip(
            fleet.units.values(), records.parted(snapshot["memories"]), strict=True
        ):
            unit.memory = memory
    return ""


def _fill_forecaster(
    learner: Learner,
    knowledge: dict[str, Any],
    histories: Sequence[History],
    snapshot: dict[str, Any] | None,
) -> bool:
    """Whether its snapshot served."""
    forecaster, system = learner.forecaster, learner.system
    forecaster.start_clock(bool(knowledge["is_timed"]))
    is_alike = knowledge["histories"]["drivers"] == list(system.drivers)
    if snapshot and is_alike and snapshot["forecaster"]["counts"][-1] == forecaster.n_seen:
        forecasting.restore(forecaster, histories, snapshot["forecaster"])
        return True
    for history in histories:
        rows = history.rows
        cells(rows, VALUE)[:, : len(system.known)] = (
            learner.known.at(rows[:, INSTANT], rows[:, WALL], learner.time, 0.0)
            if system.known
            else 0
        )
        history.advance(bool(system.inputs))
        forecaster.touch(history)
    forecaster.review()
    return False


def _latest_calls(learner: Learner) -> Any:
    """Any state and action, with what has lately been given."""
    experience = learner.student.experience
    rows = np.concatenate([experience.rows[-_DIGESTED:], experience.with_era(experience.steps)])[
        -_DIGESTED:
    ]
    given = rows[~np.isnan(rows[:, experience.given]).any(axis=1), experience.given].T
    pairs = np.vstack(learner.system.samples(_DIGESTED))
    return np.vstack([pairs[:, np.arange(given.shape[1]) * 7919 % pairs.shape[1]], given])


def _outline(system: System) -> dict[str, Any]:
    def declared(space: Space) -> list[Any]:
        return [
            [x, repr(y) if isinstance(y, Range) else list(y)] for x, y in space.declared.items()
        ]

    lists = {key: list(getattr(system, key)) for key in ("inputs", "signals", "known")}
    return {
        "state": declared(system.state_space),
        "actions": declared(system.action_space),
        **lists,
    }


@cache
def _version() -> str:
    return fingerprint([Forecaster, Predictor, Tracks, Student, Planners])


def _counters(loop: Loop) -> dict[str, Any]:
    """Each stored count, with what keeps it."""
    own = dict.fromkeys(("decisions", "filled", "outside_limits"), loop)
    return own | dict.fromkeys(("observed", "reward", "patience"), loop.outcomes)
