"""Exploration. Outside readings need none, so it only favours actions whose effects are in doubt.

A pair's bonus shrinks when it is chosen, not when its outcome comes in, and so does the same
action's elsewhere. So outstanding decisions, of one unit or of a fleet, do not repeat one probe.
"""

from typing import NamedTuple

import numpy as np
import scipy

from driftrl.agents.forecast.mechanics.model import Model
from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.jit.compile import kernel, part
from driftrl.systems.system import System

_FOR_DOUBT, _FOR_NOVELTY, _ELSEWHERE = 1.0, 0.5, 0.25
_MOST_PAIRS, _MOST_DRAWS, _RECENT = 4096, 4, 256
_USUAL_VISITS = 8
_GOLDEN = (5**0.5 - 1) / 2


@part
class Prober(NamedTuple):
    bonus: Floats  # by pair
    tries: Floats  # by pair, since the bonuses were set
    probes: Floats  # by action: the times since then that the bonus decided
    strides: Ints

    @staticmethod
    def new(system: System) -> "Prober":
        # Before any experience all actions are worth the same, and this scatters the first tries.
        bonus = (1 + _scattered(system.n_pairs)) * (not system.step_call)
        return Prober(bonus, np.zeros(system.n_pairs), np.zeros(system.n_actions), system.strides)

    def choose(self, position: Floats, worth: Floats, allowed: Bools) -> int:
        first, best, chosen, top = 0, -1, -1, -np.inf
        for axis in range(len(position)):
            first += int(position[axis] + 0.5) * self.strides[axis] * len(worth)
        for action in range(len(worth)):
            if allowed[action]:
                spent = self.tries[first + action] + _ELSEWHERE * self.probes[action]
                hope = worth[action] + self.bonus[first + action] / (1 + spent)
                if best < 0 or worth[action] > worth[best]:
                    best = action
                if chosen < 0 or hope > top:
                    chosen, top = action, hope
        self.tries[first + chosen] += 1
        self.probes[chosen] += chosen != best
        return chosen


@kernel
def live_choose(prober: Prober, position: Floats, worth: Floats, allowed: Bools) -> int:
    return prober.choose(position, worth, allowed)


def set_bonuses(prober: Prober, model: Model) -> None:
    prober.tries[:] = prober.probes[:] = prober.bonus[:] = 0.0
    if not model.is_learned:
        return
    system, experience = model.system, model.experience
    every = np.arange(system.n_pairs)
    pairs = np.column_stack(
        [experience.values(system.pair_positions(every)), every % system.n_actions]
    )
    places, rows = model.places(pairs), model.rows[model.rows[:, -1] == model.era]
    asked = np.flatnonzero(system.allowed_at(system.trial_point))
    if len(asked) > _MOST_PAIRS:
        asked = asked[(_scattered(_MOST_PAIRS) * len(asked)).astype(np.int64)]
    draws = min(_MOST_DRAWS, _MOST_PAIRS // len(asked))
    recent = rows[-_RECENT:, experience.outside]
    outside = recent[(_scattered(draws) * len(recent)).astype(np.int64)]
    situations = np.column_stack([np.tile(pairs[asked], (draws, 1)), outside.repeat(len(asked), 0)])
    doubt = np.minimum(model.doubt(situations), 1).reshape(draws, -1).mean(axis=0)
    # A model can be sure and wrong of actions that it has never seen, so distance counts as well.
    # It counts for more where the system spends its time, or a rut would never be left.
    taken = experience.pairs(rows)
    visits = np.bincount(taken // system.n_actions, minlength=system.n_states)
    novelty = np.minimum(scipy.spatial.KDTree(places[np.unique(taken)]).query(places[asked])[0], 1)
    novelty *= np.cbrt(1 + visits[asked // system.n_actions] / _USUAL_VISITS)
    found = model.targets[0].size * (_FOR_DOUBT * doubt + _FOR_NOVELTY * novelty)
    prober.bonus[:] = found[scipy.spatial.KDTree(places[asked]).query(places)[1]]


def _scattered(count: int) -> Floats:
    """Evenly over 0..1, in no order."""
    return np.arange(1, count + 1, dtype=np.float64) * _GOLDEN % 1
