"""The rule and the controller, each run on a plant through a log's outside readings.

The rows are in order of time, and each side keeps its own state across a gap. A rule may have a
memory, so each run is finished before the next begins.
"""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import Any

import numpy as np

from driftrl.control.arguments import Readings, Report, Request
from driftrl.control.constants import TINY
from driftrl.control.forecasting.history import MOST_ROWS, WALL, Moment
from driftrl.control.learner import Learner
from driftrl.control.logs.merging import insert
from driftrl.control.logs.plant import Move, Plant
from driftrl.control.logs.rows import Rows
from driftrl.control.loop import Loop
from driftrl.control.units import State
from driftrl.core.arrays import Floats
from driftrl.core.progress import counting
from driftrl.systems.space import SAME, plain_number
from driftrl.systems.system import System

_ROUNDED, _FEW_MISSES = 0.01, 0.05


def first_state(system: System, start: Mapping[str, Any] | None) -> Floats:
    """What `start` leaves out is as near to 0 as it may be."""
    space = system.state_space
    zeros = space.decode(np.clip(0.0, space.low, space.high).tolist())
    return np.array(space.checked(zeros | dict(start or {}), "start"))


def blank_like(source: Loop, max_loss: float) -> Loop:
    old = source.learner
    blank = Loop(
        Learner(old.system, old.forecaster.period, old.seed, old.parts), source.rule, max_loss
    )
    for name, settings in (None, source.fleet.common), *source.fleet.own.items():
        blank.fleet.configure(name, settings)
    return blank


def give_earlier_history(blank: Loop, source: Loop, log: Rows) -> str:
    """Only the outside readings carry their times, so only they can be cut at the log's start."""
    forecaster, first = blank.learner.forecaster, log.clock.min()
    for name, unit in (
        source.fleet.units.items() if log.is_timed and source.learner.forecaster.is_timed else ()
    ):
        rows = unit.history.between(0, unit.history.final)
        if count := int(np.searchsorted(np.maximum.accumulate(rows[:, WALL]), first)):
            forecaster.start_clock(True)
            insert(blank, name, blank.fleet.unit(name), rows[:count], count, 4 * MOST_ROWS)
    if forecaster.places:
        forecaster.review()
    start = "the outside readings from before it" if forecaster.places else "nothing learned"
    return f"The controller may know this log's future, so the replay started with {start}."


def drop_outstanding(loop: Loop) -> None:
    """Their outcomes will never come, and the replay starts from the log's own states."""
    loop.fleet.set_paused(None, False)
    for unit in loop.fleet.units.values():
        while unit.queue:
            loop.accounts.drop(unit, unit.queue.popleft())
        unit.observed = 0
        unit.forget_runs()


def match_of_rule(loop: Loop, log: Rows) -> tuple[float, bool]:
    """The share of the logged actions that the rule gives, and whether it made the log.

    Overrides and trials differ from it at random. Another rule differs in a pattern, so that where
    this one misses, the action of the nearest other row is the better guess.
    """
    from scipy.spatial import KDTree

    log, latest = log.take(np.flatnonzero(~np.isnan(log.calls).any(axis=1))), dict[int, State]()
    ruled = np.array([_ruled(loop, log, row, log.state[row], latest) for row in range(len(log))])
    is_missed = ~np.isclose(
        ruled, log.action, rtol=_ROUNDED, atol=_ROUNDED * log.action.std(axis=0)
    ).all(axis=1)
    if not _FEW_MISSES < is_missed.mean() < 0.5:
        return float(1 - is_missed.mean()), bool(is_missed.mean() < 0.5)
    seen = np.column_stack(
        [log.state, log.given[:, ~np.isin(log.system.given, log.system.inputs)], np.zeros(len(log))]
    )
    points = seen / (seen.std(axis=0) + TINY) + np.random.default_rng(0).normal(0, SAME, seen.shape)
    nearest: Any = KDTree(points).query(points[is_missed], [2])[1]
    by_rule, by_row = (
        np.abs(x - log.action[is_missed]).sum(axis=1)
        for x in (ruled[is_missed], log.action[nearest[:, 0]])
    )
    return float(1 - is_missed.mean()), bool((by_row < by_rule).mean() < 0.5)


def replay_rule(loop: Loop, plant: Plant, log: Rows, draws: Floats) -> list[Move]:
    moves, states, latest = [], dict[int, Floats](), dict[int, State]()
    for row, code in enumerate(log.unit.tolist()):
        state = states.get(code, log.state[row])
        moves.append(
            plant.move(state, _ruled(loop, log, row, state, latest), log.given[row], draws[row])
        )
        states[code] = moves[-1].state
    return moves


def replay_controller(
    loop: Loop, plant: Plant, log: Rows, draws: Floats
) -> tuple[list[Move], list[bool]]:
    """An outcome is told only once its step is over, so that one unit cannot see another's
    future."""
    system, moves, by_learner = log.system, [], []
    states, untold = dict[int, Floats](), dict[int, tuple[float, Report]]()
    like = loop.learner.time._replace(is_date=log.has_dates)
    with counting("Replaying", len(log)) as show:
        for now, rows in _rounds(log):
            codes = log.unit[rows].tolist()
            due = dict.fromkeys([*_over(untold, now), *(x for x in codes if x in untold)])
            loop.outcomes.observe([untold.pop(code)[1] for code in due])
            before = [
                states.get(code, log.state[row]) for code, row in zip(codes, rows, strict=True)
            ]
            times = [
                like._replace(moment=Moment(now, float(log.clock[x]))) if log.is_timed else None
                for x in rows
            ]
            requests = [
                Request(_readings(log, row, state, system.signals), log.names[code], time)
                for row, code, state, time in zip(rows, codes, before, times, strict=True)
            ]
            for row, code, state, decision in zip(
                rows, codes, before, loop.decide(requests), strict=True
            ):
                move = plant.move(
                    state,
                    np.array(loop.outcomes.pending[decision.id].action),
                    log.given[row],
                    draws[row],
                )
                report = Report(
                    decision.id, move.reward, _readings(log, row, move.state, system.inputs)
                )
                states[code], untold[code] = move.state, (now + log.interval, report)
                moves.append(move)
                by_learner.append(decision.by == "learner")
            show(len(moves))
    return moves, by_learner


def _rounds(log: Rows) -> Iterator[tuple[float, list[int]]]:
    instants = log.instant.tolist()
    return ((now, list(rows)) for now, rows in groupby(range(len(log)), instants.__getitem__))


def _over(untold: dict[int, tuple[float, Report]], now: float) -> Iterator[int]:
    for code, (end, _) in untold.items():
        if end > now:
            return
        yield code


def _readings(log: Rows, row: int, state: Floats, names: tuple[str, ...]) -> Readings:
    given = dict(zip(log.system.given, log.given[row].tolist(), strict=True))
    vector = state.tolist()
    return Readings(
        log.system.state_space.decode(vector) | {x: plain_number(given[x]) for x in names}, vector
    )


def _ruled(loop: Loop, log: Rows, row: int, state: Floats, latest: dict[int, State]) -> Floats:
    """`latest` holds each unit's inputs, and is brought up to date."""
    assert loop.rule
    system, code = log.system, int(log.unit[row])
    readings = system.readings_at(state, np.full(system.action_space.width, np.nan), log.given[row])
    inputs = {name: readings.pop(name) for name in system.inputs}
    earlier = latest[code] if code in latest else loop.fleet.unit(log.names[code]).latest
    answer, latest[code] = loop.rule.action(earlier | readings), inputs
    return np.array(loop.learner.choices.nearest(answer, readings, None) or answer)
