"""`Controller.evaluate`: from a replay to a verdict.

The interval joins three doubts. Chance in the outside readings is measured by the means of long
batches of steps. The plant's own noise is added to that in square, and its possible bias in full.
"""

from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from driftrl.core.arrays import Floats
from driftrl.live.control.logs.learning import learn
from driftrl.live.control.logs.merging import Receipts
from driftrl.live.control.logs.plant import Plant
from driftrl.live.control.logs.replay import Replay, replay
from driftrl.live.control.logs.rows import Rows, outside_at
from driftrl.live.control.logs.verdict import Stretch, Verdict
from driftrl.live.control.memory import Memory

LEAST_ROWS, MOST_REPLAYED = 50, 100_000
_MOST_UNSUPPORTED = 0.05
_BATCHES, _STRETCHES = 10, 200
_UNKNOWN = "cannot tell"


def judge(twin: Memory, receipts: Receipts, log: Rows, seed: int, notes: list[str]) -> Verdict:
    """`twin` is a controller that knows nothing of the log's time. It is used up."""
    notes = [*log.notes, *notes]
    if log.absent:
        reason = (
            f"The log has no column {log.absent!r}. Working it back would assume that the step "
            "function is right, which is the thing to be checked."
        )
        return Verdict(_UNKNOWN, reason, notes=tuple(notes))
    rows = log.latest(MOST_REPLAYED)
    if len(rows) < len(log):
        learn(twin, receipts, log.take(log.instant < log.instant[rows[0]]))
        notes.append(f"The last {len(rows):,} rows were replayed, after learning the earlier ones.")
    log = log.take(rows)
    evidence = np.flatnonzero(log.is_whole & ~np.isnan(log.next_position).any(axis=1))
    if len(evidence) < LEAST_ROWS:
        reason = (
            f"Only {len(evidence):,} rows show a whole step and the state that followed, and "
            f"{LEAST_ROWS} are needed."
        )
        return Verdict(_UNKNOWN, reason, notes=tuple(notes))
    plant = Plant(log.take(evidence))
    if len(wild := evidence[plant.is_wild]):
        notes.append(
            f"Left out {len(wild):,} rows whose outside readings are wild and do not fit their "
            f"rewards, such as {outside_at(log.system, log.outside[wild[0]].tolist())}."
        )
        plant = Plant(log.take(evidence[~plant.is_wild]))
        log = log.take(np.delete(np.arange(len(log)), wild))
    playable = _playable(log)
    if len(playable) < len(log):
        notes.append(f"{len(log) - len(playable):,} rows lack a reading, and were passed over.")
    verdict = _weighed(plant, replay(twin, plant, playable, seed), playable)
    matched = None if plant.kind == "absent" else plant.matched
    return replace(verdict, step_matched=matched, notes=(*verdict.notes, *notes))


def _playable(log: Rows) -> Rows:
    """The rows with all their outside readings, from each unit's first that has a state too."""
    log = log.take(np.flatnonzero(~np.isnan(log.outside).any(axis=1)))
    has_state = np.flatnonzero(~np.isnan(log.position).any(axis=1))
    first = np.full(len(log.names), len(log))
    np.minimum.at(first, log.unit[has_state], has_state)
    return log.take(np.arange(len(log)) >= first[log.unit])


def _weighed(plant: Plant, done: Replay, log: Rows) -> Verdict:
    basis, notes = _basis(plant), []
    for side, moves in (("controller", done.controller), ("rule", done.rule)):
        if (share := plant.unsupported(moves)) <= _MOST_UNSUPPORTED:
            continue
        unlike = f"{share:.0%} of the {side}'s steps are unlike any in the log"
        if not plant.is_trusted:
            way_out = "A right step function, or a log that tries other actions, would settle it."
            return Verdict(_UNKNOWN, f"{basis} But {unlike}. {way_out}")
        notes.append(f"{unlike}, and rest on the step function alone.")
    ours, theirs = (np.array([each.reward for each in side]) for side in done[:2])
    difference = float((ours - theirs).mean())
    noise, bias = plant.errors(done.controller, done.rule)
    chance = _standard_error(ours - theirs)
    margin = float(stdtrit(_BATCHES - 1, 0.975) * np.hypot(chance, noise) + bias)
    answer = "better" if difference > margin else "worse" if difference < -margin else _UNKNOWN
    if not any(done.by_learner):
        basis += " The guard kept the rule in control throughout."
    elif answer == _UNKNOWN:
        doubt = "chance" if chance > noise + bias else "the doubt about how the system responds"
        basis += f" The difference is within {doubt}."
    stretches = tuple(
        Stretch(
            float(log.clock[rows[-1]]),
            len(rows),
            *(float(each[rows].mean()) for each in columns),
        )
        for columns in [(ours, theirs, np.array(done.by_learner))]
        for rows in np.array_split(np.arange(len(log)), min(len(log), _STRETCHES))
    )
    interval = difference - margin, difference + margin
    return Verdict(answer, basis, difference, interval, None, stretches, log.has_dates, (*notes,))


def _standard_error(differences: Floats) -> float:
    means = [each.mean() for each in np.array_split(differences, _BATCHES)]
    # A lead that grows as the controller learns is no chance, and barely shows between neighbours.
    variance = min(np.var(means, ddof=1), np.mean(np.diff(means) ** 2) / 2)
    return float(np.sqrt(variance / _BATCHES))


def _basis(plant: Plant) -> str:
    rows = f"{plant.size:,} logged steps"
    corrected = "so both were replayed on it as corrected by the nearest logged steps."
    return {
        "right": f"The step function gives {plant.matched:.1%} of {rows}, so both were replayed "
        "on it.",
        "noisy": f"The step function fits {rows} but for noise, so both were replayed on it with "
        "that noise.",
        "wrong": f"The log contradicts the step function, which gives {plant.matched:.1%} of "
        f"{rows}, {corrected}",
        "absent": f"There is no step function, so both were replayed on the nearest of {rows}.",
    }[plant.kind]
