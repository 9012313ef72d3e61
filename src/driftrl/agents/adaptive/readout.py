"""What the leading filters believe, for people to read and for files to keep."""

import math
from typing import Any

import numpy as np

from driftrl.agents.adaptive.context import HARMONICS
from driftrl.agents.adaptive.filters import CONTEXTUAL, RATE, VARIANCE
from driftrl.agents.adaptive.model import Model
from driftrl.agents.adaptive.pace import REWARDS
from driftrl.agents.adaptive.tuning import Tuning
from driftrl.agents.contract.estimates import Estimates
from driftrl.agents.contract.knowledge import Knowledge
from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import kernel


def estimates_of(model: Model, tuning: Tuning) -> Estimates:
    n_outcomes = model.totals[0]["series"] - model.totals[0]["pairs"]
    found = Estimates._make(
        [
            *np.zeros((4, len(model.pairs))),
            *np.zeros((2, n_outcomes), np.int64),
            np.zeros(n_outcomes),
        ]
    )
    _read_out(model, tuning, found)
    totals = np.bincount(found.pair, found.probability)
    return found._replace(probability=found.probability / totals[found.pair])


def pace_of(model: Model, tuning: Tuning) -> dict[str, Any]:
    """The memory is the window that would hold as many samples as the knowledge is worth."""
    found, races = estimates_of(model, tuning), model.pace.races
    now, latest = int(model.totals[0]["now"]), int(model.pace.switches[0]["latest"])
    memory = {}
    for name, samples, leader in zip(
        ("rewards", "transitions"),
        (found.reward_samples, found.transition_samples),
        races["leader"],
        strict=True,
    ):
        longest = now if CONTEXTUAL[leader] else now - latest - 1
        memory[name] = min(float(longest), float(samples.sum()))
    return {
        "memory": memory,
        "uses_context": bool(model.uses_context()),
        "changes": tuple(model.pace.switch_steps()),
    }


def knowledge_of(model: Model, tuning: Tuning, policy: Ints | None, trust: float) -> Knowledge:
    totals, pair = model.totals[0], np.flatnonzero(model.pairs["visits"])
    slots, waves = model.slots[pair], waves_in(model.context.loadings)
    is_successor = np.arange(1, slots.shape[1]) < model.pairs["n_series"][pair, None]
    return Knowledge.of(
        estimates_of(model, tuning),
        clock=int(totals["now"]),
        visits=model.pairs["visits"][pair],
        age=totals["now"] - model.pairs["last_step"][pair],
        rewards_seen=np.array([totals["low"], totals["high"]]) if len(pair) else None,
        policy=policy,
        trust=trust,
        changes=np.array(model.pace.switch_steps(), np.int64),
        period=model.context.period,
        reward_waves=waves[slots[:, 0]],
        probability_waves=waves[slots[:, 1:][is_successor]],
        pace=np.stack([1 / RATE, VARIANCE, CONTEXTUAL], 1)[model.pace.races["leader"]],
    )


def waves_in(features: Floats) -> Floats:
    """A view of the columns that belong to the period. They come last, if there is one."""
    return features[:, -2 * HARMONICS :] if features.shape[1] > 2 * HARMONICS else features[:, :0]


@kernel
def _read_out(model: Model, tuning: Tuning, found: Estimates) -> None:
    outcome = 0
    for pair in range(len(model.pairs)):
        visits = model.pairs[pair]["visits"]
        if visits == 0:
            continue
        rewards, moves = model.opinions(pair, tuning)
        found.reward[pair] = model.reward(pair, rewards)
        found.reward_error[pair] = math.sqrt(model.noise(pair, REWARDS) * rewards.variance)
        found.reward_samples[pair] = min(visits, 1 / rewards.variance)
        found.transition_samples[pair] = min(visits, 1 / moves.variance)
        for slot in range(1, model.pairs[pair]["n_series"]):
            found.pair[outcome] = pair
            found.next_state[outcome], found.probability[outcome] = model.successor(
                pair, slot, moves
            )
            outcome += 1
