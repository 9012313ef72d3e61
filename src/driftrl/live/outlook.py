"""What a policy will earn, with an interval, or nothing where the evidence cannot say.

A model's own figure can be far out if the world moves, or if the states hide something that the
actions change. So the model is trusted only while one fixed model explains all that was seen.
Otherwise the policy must have been followed lately, and the interval spans what it earned.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.contract.estimates import Estimates, TrackRecord, solve_estimated
from driftrl.core.arrays import Bools, Floats, Ints

_ERRORS = 2.0  # a little over the 1.645 of a normal law, since the errors are estimates too
_FEWEST_SAMPLES, _MOST_THIN_SHARE = 5, 0.1
_FEWEST_BATCHES, _LEAST_FOLLOWED = 4, 0.8
_MOST_ROUNDS, _SETTLED = 2000, 1e-6


class Outlook(NamedTuple):
    low: float
    gain: float
    high: float


def outlook_of(found: Estimates, record: TrackRecord, policy: Ints, state: int) -> Outlook | None:
    if record.is_steady:
        return _modelled(found, policy, state)
    if len(record.earned) < _FEWEST_BATCHES or record.followed.mean() < _LEAST_FOLLOWED:
        return None
    mean, margin = float(record.earned.mean()), _ERRORS * float(record.earned.std(ddof=1))
    modelled = _modelled(found, policy, state)
    # The model knows of a recent change, and that the policy would earn more without its probes.
    hoped, low, high = modelled.gain if modelled else mean, mean - margin, mean + margin
    return Outlook(min(low, hoped), min(high, max(low, hoped)), max(high, hoped))


def _modelled(found: Estimates, policy: Ints, start: int) -> Outlook | None:
    """The policy's gain in the estimated model, and its error by the delta method."""
    n_states, n_actions = len(policy), len(found.reward) // len(policy)
    chosen = np.arange(n_states) * n_actions + policy
    is_kept = found.pair == chosen[found.pair // n_actions]
    pair, next_state, chance = (each[is_kept] for each in found[-3:])
    if not len(pair):
        return None
    state, samples = pair // n_actions, found.transition_samples[chosen]
    start = start if samples[start] else int(samples.argmax())
    share = _time_shares(state, next_state, chance, samples == 0, start)
    if share[samples < _FEWEST_SAMPLES].sum() > _MOST_THIN_SHARE:
        return None
    own = found._replace(pair=pair, next_state=next_state, probability=chance)
    solution = solve_estimated(own, n_states, n_actions)
    ahead = solution.bias[next_state]
    mean = np.bincount(state, chance * ahead, n_states)
    deviation = np.sqrt(chance) * abs(ahead - mean[state])
    size = deviation.max() or 1.0  # so that no square overflows
    luck = size * np.sqrt(np.bincount(state, (deviation / size) ** 2, n_states))
    errors = share * np.hypot(found.reward_error[chosen], luck / np.sqrt(np.maximum(1, samples)))
    gain, margin = float(solution.gain[start]), _ERRORS * float(np.hypot.reduce(errors))
    # Each action was chosen for looking best, so the errors lean the same way.
    return Outlook(gain - margin - float(errors.sum()), gain, gain + margin)


def _time_shares(
    state: Ints, next_state: Ints, chance: Floats, is_unknown: Bools, start: int
) -> Floats:
    """Of each state, in the long run. From a state that is not known, it begins again."""
    share = np.zeros(len(is_unknown))
    share[start] = 1.0
    for _ in range(_MOST_ROUNDS):
        moved = np.bincount(next_state, share[state] * chance, len(share))
        moved[start] += share @ is_unknown
        change = (moved - share) / 2  # Half a step, so that a periodic chain settles too.
        share += change
        if abs(change).sum() < _SETTLED:
            break
    return share
