"""Exploration. Drivers need none, so it only favours actions whose effects are in doubt.

A pair's bonus shrinks when it is chosen, not when its outcome comes in, and so does the same
action's elsewhere. So outstanding decisions, of one unit or of a fleet, do not repeat one probe.
"""

from typing import NamedTuple

import numpy as np
import scipy

from driftrl.control.constants import GOLDEN, PRIOR_ROWS, SAMPLE
from driftrl.control.dynamics.model import Model
from driftrl.core.arrays import Floats
from driftrl.systems.grid import SMALL_SYSTEM, Grid

_ELSEWHERE = 0.25  # what a probe counts for in other states


class Prober(NamedTuple):
    bonus: Floats  # [states, actions]
    tries: Floats  # the same, since the bonuses were set
    probes: Floats  # by action: the times since then that the bonus decided

    @staticmethod
    def new(grid: Grid) -> "Prober":
        # Before any experience all actions are worth the same, and this scatters the first tries.
        bonus = 1 + _scattered(grid.n_pairs).reshape(grid.n_states, -1)
        return Prober(bonus, np.zeros(bonus.shape), np.zeros(grid.n_actions))

    @staticmethod
    def of(model: Model) -> "Prober":
        assert model.grid
        grid, rows = model.grid, model.rows[model.rows[:, -1] == model.era]
        pairs = np.vstack(grid.pairs(np.arange(grid.n_pairs))).T
        places, asked = model.places(pairs), np.arange(grid.n_pairs)
        if len(asked) > SMALL_SYSTEM:
            asked = asked[(_scattered(SMALL_SYSTEM) * len(asked)).astype(np.int64)]
        draws = min(3, SMALL_SYSTEM // len(asked))
        recent = rows[-SAMPLE:, pairs.shape[1] :]
        given = recent[(_scattered(draws) * len(recent)).astype(np.int64)]
        calls = np.column_stack([np.tile(pairs[asked], (draws, 1)), given.repeat(len(asked), 0)])
        doubt = np.minimum(model.doubt(calls), 1).reshape(draws, -1).mean(axis=0)
        # A model can be sure and wrong of actions that it has never seen, so distance counts too.
        # It counts for more where the system spends its time, or a rut would never be left.
        states = grid.nearest_state(rows[:, : len(grid.sizes)].T)
        visits = np.bincount(states, minlength=grid.n_states)[asked // grid.n_actions]
        taken = np.unique(model.places(rows), axis=0)
        novelty = np.minimum(scipy.spatial.KDTree(taken).query(places[asked])[0], 1)
        found = model.targets[0].size * (doubt + novelty / 2 * np.cbrt(1 + visits / PRIOR_ROWS))
        bonus = found[scipy.spatial.KDTree(places[asked]).query(places)[1]].reshape(
            grid.n_states, -1
        )
        return Prober(bonus, np.zeros(bonus.shape), np.zeros(grid.n_actions))

    def hopes(self, state: int, worth: Floats) -> Floats:
        return worth + self.bonus[state] / (1 + self.tries[state] + _ELSEWHERE * self.probes)

    def note(self, state: int, action: int, is_probe: bool) -> None:
        self.tries[state, action] += 1
        self.probes[action] += is_probe


def _scattered(count: int) -> Floats:
    """Evenly over 0..1, in no order."""
    return np.arange(1, count + 1, dtype=np.float64) * GOLDEN % 1
