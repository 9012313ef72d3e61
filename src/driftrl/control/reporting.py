"""A controller's status, for the whole or for one unit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import islice, takewhile

import numpy as np

from driftrl.control.constants import RECENT
from driftrl.control.forecasting.glitches import are_glitches
from driftrl.control.forecasting.history import EXPECTED, TOLD, VALUE, cells
from driftrl.control.loop import Loop
from driftrl.control.planning.prices import SIZE, STEPS, TOTAL, prices_of
from driftrl.control.status import ConstraintMatch, ForecastMatch, Status, StepMatch
from driftrl.control.units import Unit
from driftrl.core.arrays import Records
from driftrl.core.errors import unknown_name
from driftrl.guard.guard import PAUSED, STARTING, new_units
from driftrl.guard.standing import Standing, standing_of, unit_standing
from driftrl.systems.space import SAME

_MOST_FORETOLD = 128


def status_of(loop: Loop, name: str | None, notes: tuple[str, ...]) -> Status:
    accounts, learner, fleet, unit = loop.accounts, loop.learner, loop.fleet, None
    if name is None:
        counts = (
            loop.decisions,
            loop.outcomes.observed,
            len(loop.outcomes.pending),
            len(fleet.units),
        )
        reward, missed, paused = loop.outcomes.reward, accounts.missed, fleet.all_paused
    elif unit := fleet.units.get(name):
        counts = unit.decisions, unit.counted, len(unit.waiting), 1
        reward, missed, paused = unit.reward, unit.missed, fleet.is_paused(name)
    else:
        raise unknown_name("unit", name, fleet.units)
    standing, cycle, tally = _standing(loop, name), learner.forecaster.cycle, accounts.tally
    learned = learner.student.summary()
    return Status(
        *counts,
        reward=reward,
        in_control=standing.in_control if standing else "learner",
        learner_share=standing.learner_share if standing else 1.0,
        gain=standing and standing.gain,
        percent=standing and _percent(loop, standing, reward, counts[1], name is None),
        interval=standing and standing.interval,
        allowance=standing and standing.allowance,
        reason=standing.reason if standing else "There is no rule to beat.",
        paused=paused,
        missed=missed if accounts.shadows else None,
        disputed={id: x.reward for id, x in accounts.disputes.items() if name in (None, x.unit)},
        period=cycle.steps if cycle.slots else None,
        step=StepMatch(**asdict(tally), learned=learned)
        if tally.checked or tally.failure or learned
        else None,
        forecasts=forecast_matches(loop, unit),
        constraints=constraint_matches(loop, unit),
        settings=dict(fleet.settings_of(name)),
        planner="tabular" if learner.tabular else learner.planners.name,
        obstacle=learner.student.told.obstacle or None,
        filled=loop.filled,
        outside_limits=loop.outside_limits,
        standing=standing,
        notes=(*notes, *_set_aside(loop, unit)),
    )


def forecast_matches(loop: Loop, unit: Unit | None) -> dict[str, ForecastMatch]:
    system, misses = loop.system, [np.empty((2, 0, len(loop.system.drivers)))]
    own = unit and [unit.history.between(unit.history.final - RECENT, unit.history.final)]
    for rows in own or loop.learner.forecaster.recent(RECENT):
        guesses = np.array([cells(rows, EXPECTED)[1:], cells(rows, VALUE)[:-1]])
        misses.append(np.abs(guesses - cells(rows, VALUE)[1:]))
    found = {}
    for name, both in zip(system.drivers, np.concatenate(misses, axis=1).T, strict=True):
        if name not in system.known and len(known := both[~np.isnan(both).any(axis=1)]):
            found[name] = ForecastMatch(len(known), *known.mean(axis=0).tolist())
    return found


def _set_aside(loop: Loop, unit: Unit | None) -> Iterator[str]:
    """Notes on the recent values that it was given and does not believe."""
    drivers = np.array(loop.system.drivers)
    glitches = np.zeros(len(drivers), np.int64)
    for rows in [unit.history.rows[-RECENT:]] if unit else loop.learner.forecaster.recent(RECENT):
        glitches += are_glitches(rows).sum(axis=0)
    for name, count in zip(drivers[glitches > 0], glitches[glitches > 0], strict=True):
        yield f"Recent values of {name} that dwarf all others, and count as missing: {count}."
    unit = unit or next(reversed(loop.fleet.units.values()), None)
    if unit and unit.ahead and len(rows := unit.history.rows):
        for name in drivers[np.isnan(cells(rows[-1], TOLD)) & ~np.isnan(unit.ahead.values[0])]:
            yield f"It ignores ahead[{str(name)!r}], whose values are far from those that come."


def constraint_matches(loop: Loop, unit: Unit | None) -> dict[str, ConstraintMatch]:
    """A fleet's price is the median of the units that decided last."""
    pooled, units = (
        loop.learner.pooled_sums,
        [unit] if unit else reversed(loop.fleet.units.values()),
    )
    sums = [x.sums for x in islice(units, RECENT) if x.sums is not None]
    if not sums:
        return {}
    whole, prices = (
        sums[0] if unit else pooled,
        np.median([prices_of(x, pooled) for x in sums], axis=0),
    )
    columns = np.array([whole[TOTAL] / whole[STEPS], prices, whole[SIZE] / whole[STEPS]]).T.tolist()
    return {x: ConstraintMatch(*y) for x, y in zip(loop.system.constraints, columns, strict=True)}


def guard_records(loop: Loop, names: Sequence[str]) -> Records:
    """Copies of these units' records, in which a pause and its end show at once."""
    fleet, guard = loop.fleet, loop.accounts.guard
    # Many times as fast as concatenating them.
    joined = bytearray().join([fleet.units[x].guarded.tobytes() for x in names])
    records = np.frombuffer(joined, new_units(0).dtype) if names else new_units(1)
    is_paused = np.array([fleet.is_paused(x) for x in names or [""]])
    records["turn"][is_paused] = PAUSED
    waiting = np.flatnonzero(~is_paused & np.isin(records["turn"], (PAUSED, STARTING)))
    if guard and len(waiting):
        # Units of like rank get like turns, so in a large fleet one stands for its neighbours.
        ranked = waiting[np.argsort(records["rank"][waiting])]
        for alike in np.array_split(ranked, min(len(ranked), _MOST_FORETOLD)):
            records["turn"][alike] = guard.turn(records[alike[0]])
    return records


def _percent(
    loop: Loop, standing: Standing, reward: float, observed: int, is_whole: bool
) -> float | None:
    """Once the accounts have been cleared, the reward covers more steps than the gain does."""
    assert loop.accounts.guard
    books, rules = loop.accounts.guard.account.books[0], math.nan
    if standing.steps >= 0.98 * observed:
        rules = reward - standing.gain
    elif (is_whole or len(loop.fleet.units) == 1) and not books["opening_steps"]:
        rules = float(books["rule_total"])
    return 100 * standing.gain / abs(rules) if abs(rules) > SAME * abs(standing.gain) else None


def _standing(loop: Loop, name: str | None) -> Standing | None:
    """A unit that has missed two rounds of decisions is no longer counted as running."""
    guard, units = loop.accounts.guard, loop.fleet.units
    if guard is None:
        return None
    counts = guard.counts[0]
    since = counts["decisions"] - 2 * counts["width"]
    running = takewhile(lambda each: units[each].guarded["last"].item() > since, reversed(units))
    records = guard_records(loop, list(running) if name is None else [name])
    is_whole = name is None or len(units) == 1
    return standing_of(guard, records) if is_whole else unit_standing(guard, records)
