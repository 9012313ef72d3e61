"""What the leading filters believe, for people to read and for files to keep."""

import math
from typing import Any

import numpy as np

from driftrl.agents.adaptive.context import FIRST_WAVE
from driftrl.agents.adaptive.contracts import UNTRIED
from driftrl.agents.adaptive.filters import FIRST_CONTEXTUAL, KEEPER, STILL
from driftrl.agents.adaptive.model import END, Model
from driftrl.agents.adaptive.race import LEADER, MOVES, REWARDS, is_unrefuted
from driftrl.agents.adaptive.scale import as_given, unit_of
from driftrl.agents.adaptive.tuning import BATCH_STEPS, BATCHES
from driftrl.agents.contract.estimates import Estimates, TrackRecord
from driftrl.agents.contract.knowledge import Knowledge
from driftrl.core.arrays import Ints
from driftrl.jit.compile import kernel


def estimates_of(model: Model) -> Estimates:
    return _estimates_and_series(model)[0]


def pace_of(model: Model) -> dict[str, Any]:
    """The memory is the window that would hold as many samples as the knowledge is worth."""
    found, now, memory = estimates_of(model), int(model.totals[0]["now"]), {}
    for name, samples, leader in zip(
        ("rewards", "transitions"),
        (found.reward_samples, found.transition_samples),
        model.races["against"][:, LEADER],
        strict=True,
    ):
        latest = model.races[MOVES if leader == KEEPER else REWARDS]["latest_switch"]
        longest = now if leader >= FIRST_CONTEXTUAL else now - latest - 1
        memory[name] = min(float(longest), float(samples.sum()))
    uses_context = bool(model.races["against"][:, LEADER].max() >= FIRST_CONTEXTUAL)
    period = float(model.context[0]["period"])
    return {
        "memory": memory,
        "uses_context": uses_context,
        "period": period if period and uses_context else None,
        "changes": tuple(_changes(model).tolist()),
    }


def track_record_of(model: Model, earned: Any) -> TrackRecord:
    latest = earned["steps"] // BATCH_STEPS
    batches = np.arange(max(0, latest - BATCHES), latest) % (BATCHES + 1)
    return TrackRecord(
        all(is_unrefuted(race, KEEPER) or is_unrefuted(race, STILL) for race in model.races),
        as_given(model.scale[0], earned["reward"][batches] / BATCH_STEPS),
        earned["followed"][batches] / BATCH_STEPS,
    )


def knowledge_of(model: Model) -> Knowledge:
    (estimates, successors), now = _estimates_and_series(model), int(model.totals[0]["now"])
    pairs, scale = model.pairs[model.rows[model.rows != UNTRIED]], model.scale[0]
    # A period that it found has no phase on the clock, and can be found again.
    period = 0 if model.diary[0]["span"] else int(model.context[0]["period"])
    waves = model.series["loadings"][:, FIRST_WAVE : None if period else 0].astype(np.float64)
    bank = model.bank[0]
    paces = np.stack([1 / bank["rate"], bank["variance"], 1 - bank["plain"]], 1, dtype=np.float64)
    seen = as_given(scale, np.array([scale["low"], scale["high"]]))
    return Knowledge.of(
        estimates,
        clock=now,
        visits=pairs["visits"].copy(),
        age=now - pairs["last_step"],
        rewards_seen=seen if len(pairs) else None,
        changes=_changes(model),
        period=period,
        reward_waves=waves[pairs["first"]] * unit_of(scale),
        probability_waves=waves[successors],
        pace=paces[model.races["against"][:, LEADER]],
    )


def _changes(model: Model) -> Ints:
    return np.sort(model.totals[0]["change_steps"][: model.totals[0]["changes"]])


def _estimates_and_series(model: Model) -> tuple[Estimates, Ints]:
    """The estimates, and the place in the pool of each outcome."""
    n_outcomes, scale = model.totals[0]["series"] - model.totals[0]["pairs"], model.scale[0]
    pair, next_state, series = np.zeros((3, n_outcomes), np.int64)
    found = Estimates._make(
        [*np.zeros((4, len(model.rows))), pair, next_state, np.zeros(n_outcomes)]
    )
    _read_out(model, found, series)
    found.reward[pair] = as_given(scale, found.reward[pair])
    found.reward_error[:] *= unit_of(scale)
    found.probability[:] /= np.bincount(pair, found.probability)[pair]
    return found, series


@kernel
def _read_out(model: Model, found: Estimates, series: Ints) -> None:
    outcome = 0
    for pair in range(len(model.rows)):
        if model.rows[pair] == UNTRIED:
            continue
        record = model.pairs[model.rows[pair]]
        rewards, moves = model.opinions(record)
        found.reward[pair] = model.reward(record, rewards)
        found.reward_error[pair] = math.sqrt(model.noise(record) * rewards.doubt)
        found.reward_samples[pair] = min(record["visits"], 1 / rewards.doubt)
        found.transition_samples[pair] = min(record["visits"], 1 / moves.doubt)
        index = model.series[record["first"]]["next"]
        while index != END:
            found.pair[outcome], found.next_state[outcome] = pair, model.series[index]["state"]
            found.probability[outcome] = model.weight(model.series[index], moves)
            series[outcome], index = index, model.series[index]["next"]
            outcome += 1
