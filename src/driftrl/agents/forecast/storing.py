"""The learner as plain data.

Its *knowledge* is each unit's history of outside readings, and its experience of the mechanics,
from which any version can rebuild the rest. Its *snapshot* is the exact arrays, which serve only
while the constants and the system match.
"""

import hashlib
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from driftrl.agents.contract.invariants import columns, like, require, within
from driftrl.agents.forecast import desk
from driftrl.agents.forecast.learner import MAX_HORIZON, ForecastLearner
from driftrl.agents.forecast.mechanics import storing as mechanics
from driftrl.agents.forecast.mechanics.student import Student
from driftrl.agents.forecast.outside.forecaster import MOST_ROWS, MOST_SLOTS, Forecaster
from driftrl.agents.forecast.outside.form import Cycle
from driftrl.agents.forecast.outside.predictor import Predictor
from driftrl.agents.forecast.outside.track import WEEK, Track, new_rows
from driftrl.agents.forecast.planning.sweeping import Sweeper
from driftrl.core.errors import InputError
from driftrl.jit.fingerprint import fingerprint
from driftrl.systems.system import System
from driftrl.systems.tables import tabulate

_SAMPLED_PAIRS = 2000


def knowledge_of(learner: ForecastLearner) -> dict[str, Any]:
    """Rows run from the oldest to the newest, one unit after another."""
    tracks = learner.forecaster.tracks
    history = list(learner.forecaster.recent(2**62))[::-1]
    rows = np.concatenate(
        [new_rows(0, len(learner.system.outside)), *(each for each, _ in history)]
    )
    return {
        "readings": learner.system.outside,
        "is_timed": learner.forecaster.is_timed,
        "units": list(tracks),
        "written": np.array([each.marks[0]["written"] for each in tracks.values()], np.int64),
        "kept": np.array([len(clocks) for _, clocks in history], np.int64),
        "clocks": np.concatenate([np.empty(0), *(clocks for _, clocks in history)]),
        "rows": {field: np.ascontiguousarray(column) for field, column in columns(rows)},
        "experience": mechanics.experience_of(learner.student),
    }


def snapshot_of(learner: ForecastLearner) -> dict[str, Any]:
    forecaster, scribe = learner.forecaster, learner.scribe
    tracks, plans = forecaster.tracks.values(), learner.plans
    return {
        "version": _version(),
        "signals": len(learner.system.signals),
        "cycle": forecaster.cycle,
        "model": list(_arrays(forecaster.model)),
        "capacities": [len(each.rows) for each in tracks],
        "tracks": _stacked([(each.marks, each.summaries, each.profiles) for each in tracks]),
        "agenda": learner.agenda,
        "nodes": scribe.nodes,
        "axes": scribe.lattice.axes,
        "seen": scribe.seen,
        "mechanics": _digest(learner.system, scribe.as_given, scribe.seen),
        "student": mechanics.snapshot_of(learner.student),
        "is_learned": scribe.is_learned,
        "width": scribe.pages.chance.shape[1],
        "layers": len(scribe.following),
        "long_run": learner.values.long_run,
        "progress": learner.sweeper.progress,
        "planned": list(plans),
        "plans": _stacked(list(plans.values())),
    }


def restore(learner: ForecastLearner, knowledge: dict[str, Any], snapshot: dict[str, Any]) -> str:
    """Fill a new learner. Return what had to be worked out afresh, if anything."""
    system, forecaster = learner.system, learner.forecaster
    is_exact = (
        snapshot["version"] == _version()
        and tuple(knowledge["readings"]) == system.outside
        and snapshot["signals"] == len(system.signals)
    )
    _restore_history(forecaster, system, knowledge, snapshot["capacities"] if is_exact else None)
    if not is_exact:
        _carry_over(learner, knowledge)
        learner.review()
        return "forecasts and plans"
    _restore_forecaster(forecaster, snapshot)
    _fill([learner.agenda], [snapshot["agenda"]])
    within(learner.agenda["longest_ahead"], 0, MAX_HORIZON + 1, "ahead")
    scribe, nodes = learner.scribe, snapshot["nodes"]
    _fill([scribe.lattice.axes, scribe.seen], [snapshot["axes"], snapshot["seen"]])
    if snapshot["mechanics"] != _digest(system, scribe.as_given, scribe.seen):
        _carry_over(learner, knowledge)
        scribe.lattice.axes["low"], scribe.lattice.axes["high"] = np.inf, -np.inf
        scribe.cover(forecaster.recent_values(MOST_ROWS), learner.nothing_ahead)
        learner.restart_planning()
        return "plans"
    require(len(nodes) == len(system.outside), "the nodes")
    for each in nodes:
        is_rising = each.ndim == 1 and np.isfinite(each).all() and (np.diff(each) > 0).all()
        require(is_rising and 0 < len(each) <= scribe.most_nodes, "the nodes")
    mechanics.restore(learner.student, knowledge["experience"], snapshot["student"])
    scribe.is_learned = bool(snapshot["is_learned"])
    scribe.forget()
    require(snapshot["width"] >= 0, "the pages")
    scribe.make_room(int(snapshot["width"]))
    scribe.use(nodes, scribe.lattice.axes)
    if snapshot["layers"] == 1:
        scribe.drop_counter()
    learner.sweeper = Sweeper.new(learner.values, scribe.following)
    progress, turns = learner.sweeper.progress, learner.sweeper.progress[0]["turns"]
    _fill([learner.values.long_run, progress], [snapshot["long_run"], snapshot["progress"]])
    require(progress[0]["turns"] == turns and progress[0]["work"] > 0, "the sweep")
    within(progress["turn"], 0, turns, "the sweep")
    within(progress["owed"], 0, 1000 * turns, "the sweep")
    for index, unit in enumerate(snapshot["planned"]):
        plan = learner.plans[unit] = learner.new_plan()
        fresh = plan.marks[0]["fresh"]
        _fill(list(plan), [each[index] for each in snapshot["plans"]])
        require(plan.marks[0]["fresh"] == fresh, "a plan")
    return ""


def _carry_over(learner: ForecastLearner, knowledge: dict[str, Any]) -> None:
    mechanics.carry_over(learner.student, knowledge["experience"])
    learner.study(at_once=True)


def _restore_history(
    forecaster: Forecaster, system: System, knowledge: dict[str, Any], capacities: list[int] | None
) -> None:
    stored, clocks = list(knowledge["readings"]), knowledge["clocks"]
    rows = new_rows(len(clocks), len(system.outside))
    for field, column in columns(rows):
        require(not np.isinf(knowledge["rows"][field]).any() or field == "expected", field)
        for reading, name in enumerate(system.outside):
            known = name in stored
            column[:, reading] = (
                knowledge["rows"][field][:, stored.index(name)] if known else np.nan
            )
    require(np.isfinite(clocks).all() and knowledge["kept"].sum() == len(clocks), "the clocks")
    forecaster.is_timed, end = bool(knowledge["is_timed"]), 0
    counts = zip(knowledge["written"].tolist(), knowledge["kept"].tolist(), strict=True)
    for index, (unit, (written, kept)) in enumerate(zip(knowledge["units"], counts, strict=True)):
        capacity = capacities[index] if capacities else kept + 1
        require(0 <= kept <= written < 2**62 and kept == min(written, capacity - 1), "a history")
        require(capacity <= MOST_ROWS, "a history")
        kept_rows = slice(end, end := end + kept)
        forecaster.adopt(unit, rows[kept_rows], clocks[kept_rows], written, capacity)


def _restore_forecaster(forecaster: Forecaster, snapshot: dict[str, Any]) -> None:
    cycle = forecaster.cycle = Cycle(*snapshot["cycle"])
    is_sound = 0 < cycle.pace < np.inf and 0 <= cycle.period < np.inf
    require(is_sound and 0 <= cycle.slots <= MOST_SLOTS * bool(cycle.period), "the cycle")
    model = forecaster.model = Predictor.new(forecaster.model.scales, cycle, forecaster.n_signals)
    about = model.about.copy()
    _fill(list(_arrays(model)), snapshot["model"])
    about["rows"] = model.about["rows"]
    require(about == model.about and about["rows"] >= 0, "the forecaster")
    for index, (unit, old) in enumerate(forecaster.tracks.items()):
        written = int(old.marks[0]["written"])
        track = Track.over(old.rows, old.clocks, written, written, cycle.slots)
        _fill(
            [track.marks, track.summaries, track.profiles], [x[index] for x in snapshot["tracks"]]
        )
        marks = track.marks[0]
        require(marks["written"] == written, "a history")
        within(marks["settled"], max(0, written - MOST_ROWS), written + 1, "a history")
        within(marks["slot"], 0, max(1, WEEK * cycle.slots), "a history")
        forecaster.tracks[unit] = track


def _fill(targets: list[Any], stored: list[Any]) -> None:
    for target, array in zip(targets, stored, strict=True):
        like(array, target, "an array")
        target[...] = array


def _arrays(part: Any) -> Iterator[Any]:
    for field in part:
        yield from _arrays(field) if isinstance(field, tuple) else [field]


def _stacked(parts: list[Any]) -> list[Any]:
    return [np.stack(arrays) for arrays in zip(*parts, strict=True)]


@cache
def _version() -> str:
    parts = desk.Desk.__annotations__.values()
    return fingerprint([desk.Desk, desk.appraise, desk.record, *parts, Student])


def _digest(system: System, as_given: Any, points: Any) -> str:
    """Of a sample of the mechanics, at the extremes of the outside readings."""
    digest = hashlib.sha256(repr((system.state, system.actions)).encode())
    for point in map(as_given, points):
        try:
            pairs = np.flatnonzero(system.allowed_at(point))
            digest.update(pairs.tobytes())
            if system.step:
                sample = pairs[np.linspace(0, len(pairs) - 1, _SAMPLED_PAIRS).astype(np.int64)]
                digest.update(b"".join(map(np.ndarray.tobytes, tabulate(system, [point], sample))))
        except InputError:
            digest.update(b"refused")
    return digest.hexdigest()
