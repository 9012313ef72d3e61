"""What each action in a state is worth.

Two values per state rest on this:

    value(s)     = max_a [ r(s,a) + optimism(s,a) + p·value ] − gain
    curiosity(s) = max_a [ advantage(s,a) + max(bonus(s,a), p·curiosity) ]

The first is relative value iteration, with the gain following the errors on the agent's own path.
The second is an optimal-stopping value: a bonus for trying a pair is collected once, so the agent
makes a detour only if the bonus repays all that the detour costs.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from driftrl.agents.adaptive.forecast import forecast
from driftrl.jit.compile import compiled, compiled_apart
from driftrl.jit.indexing import unsigned

# Rows of a learner's `options`, the figures of each action in the state last appraised.
ROWS = REWARD, NEXT_VALUE, _DEVIATION, _PLANNED, _BONUS, APPEAL = range(6)
UNKNOWN = -np.inf
# Probes thin out as √t up to this age, and then stay at that rate for ever.
_MATURE_STEPS = 1e6
# Pulls back the values of states that have become unreachable, which would grow without bound.
_LEAK = 1e-5


class Appraisal(NamedTuple):
    best: float
    greedy: int
    curiosity: float
    mean_gap: float


@compiled
def may_try(learner: Any, state: int, action: int) -> bool:
    record, trust = learner.states[unsigned(state)], learner.summary[0]["trust"]
    is_earned = record["visits"] >= trust * learner.tuning[0].patience * max(1, record["tried"])
    is_allowed = learner.interest.pairs[state * learner.options.shape[1] + action]["allowed"]
    return is_allowed and (is_earned or action == record["habit"])


@compiled
def untried_bonus(learner: Any) -> float:
    """Enough to pay for a trip across all the states seen."""
    return learner.tuning[0].untried_bonus * (10 + learner.summary[0]["states_seen"])


@compiled
def appraise(learner: Any, state: int) -> Appraisal:
    """Fill `options` for this state."""
    model, options = learner.model, learner.options
    tuning, summary = learner.tuning[0], learner.summary[0]
    record, totals, n_actions = learner.states[unsigned(state)], model.totals[0], options.shape[1]
    seen_range = model.seen_range()
    stakes = min(seen_range, tuning.gap_scale * summary["mean_gap"])
    age = min(totals["now"] + 100.0, _MATURE_STEPS)
    waits_per_step = 1 / (tuning.probe_interval * math.sqrt((1 + totals["pairs"]) * age))
    # Without a discount, a bonus already collected would circle for ever on cost-free loops.
    reach = 1 - 1 / (10 + tuning.curiosity_reach * summary["states_seen"])
    best, greedy, trust, summary["appraised"] = UNKNOWN, 0, summary["trust"], state
    for action in range(n_actions):
        pair = state * n_actions + action
        planned = bonus = UNKNOWN
        deviation = 0.0
        if model.pairs[unsigned(pair)]["visits"]:
            seen = forecast(model, learner.states, pair, record["value"], tuning)
            next_value = seen.next_value + record["value"]
            options[REWARD, action], options[NEXT_VALUE, action] = seen.reward, next_value
            mean = seen.reward + (1 - _LEAK) * next_value
            # The cap stops optimism from feeding on the spread of values that it creates.
            planned = mean + tuning.planning_optimism * min(seen_range, math.sqrt(seen.variance))
            # Without this, it can settle for a poor reward after a switch, on stale knowledge.
            planned += tuning.hope * seen.lasting_doubt * (totals["high"] - seen.reward)
            # A few samples may all have met one successor, and so show no spread at all.
            unseen = tuning.shared_spread * summary["next_value_power"] * seen.successor_doubt**2
            deviation = math.sqrt(seen.variance + unseen)
            # While a starting policy is trusted, the other actions must prove themselves.
            if trust and action != record["habit"]:
                planned += trust * (mean - tuning.caution * deviation - planned)
                deviation *= 1 - trust
            waits = (totals["now"] - model.pairs[unsigned(pair)]["last_step"]) * waits_per_step
            bonus = learner.interest.bonus(pair, waits, stakes, tuning)
            bonus += tuning.doubt_bonus * stakes * seen.lasting_doubt
            bonus = max(bonus, reach * seen.next_curiosity)
            greedy, best = action if planned > best else greedy, max(best, planned)
        elif may_try(learner, state, action):
            bonus = untried_bonus(learner)
        options[_DEVIATION, action] = deviation
        options[_PLANNED, action], options[_BONUS, action] = planned, bonus
    curiosity = gaps = 0.0
    for action in range(n_actions):
        gap = 0.0 if options[_PLANNED, action] == UNKNOWN else best - options[_PLANNED, action]
        worth = options[_BONUS, action] - gap
        options[APPEAL, action] = worth + tuning.acting_optimism * options[_DEVIATION, action]
        is_refused = learner.interest.pairs[unsigned(state * n_actions + action)]["refused"]
        curiosity, gaps = max(curiosity, 0.0 if is_refused else worth), gaps + gap
    return Appraisal(best, greedy, curiosity, gaps / max(1, record["tried"]))


@compiled_apart
def appraise_apart(learner: Any, state: int) -> None:
    appraise(learner, state)
