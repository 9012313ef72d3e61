"""IMED-RL (Pesquerel and Maillard 2022), equations 12, 13 and 20.

The skeleton of a state is its actions with N(s,a) ≥ ln²(max N(s,·)). At each step, b is the bias of
the empirical model on the skeleton, γ the best E[R + b(S′)] among all the state's actions, and
M = 1 + max b. The action with the least N·K + ln N is played, where K is as in `laws`.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrl.agents.contract.choice import best_allowed
from driftrl.agents.contract.estimates import Estimates
from driftrl.agents.contract.task import Task
from driftrl.agents.imed.laws import Laws, Target
from driftrl.core.arrays import Bools, Floats, Records, records
from driftrl.jit.compile import part
from driftrl.jit.indexing import span, unsigned
from driftrl.jit.random import Random

MAX_SWEEPS = 3000
_INDEX_ERROR = 1e-6
# The dual has a pole at 1. This far from it, K is short by no more than the same amount.
_TOP_TILT = 1 - 1e-9
_PACKAGE_MARGIN = 0.01


@part
class Imed(NamedTuple):
    laws: Laws
    skeleton_visits: Floats  # per state: ln²(max N)
    allowed: Bools
    bias: Floats  # least 0, kept from step to step as the next start
    backed_up: Floats
    tilts: Floats  # per pair: the last y found
    preferences: Floats  # per action of the present state
    outcome: Records
    random: Random
    accuracy: float
    adds_log_ceiling: bool  # as the authors' package does

    @staticmethod
    def new(task: Task, accuracy: float, adds_log_ceiling: bool) -> "Imed":
        return Imed(
            Laws.new(task.n_states, task.n_pairs),
            np.zeros(task.n_states),
            task.allowed.copy(),
            np.zeros(task.n_states),
            np.zeros(task.n_states),
            np.zeros(task.n_pairs),
            np.zeros(task.n_actions),
            records(1, plans=np.int64, unconverged=np.int64),
            task.new_random(),
            accuracy,
            adds_log_ceiling,
        )

    def act(self, state: int, allowed: Bools) -> int:
        has_untried = False
        for action in range(len(allowed)):
            visits = self.laws.counts.visits(state * len(allowed) + action)
            self.preferences[action] = -visits
            has_untried |= allowed[action] and visits == 0
        if not has_untried:
            self.solve_skeleton()
            self.weigh_actions(state, allowed)
        return best_allowed(self.preferences, allowed, self.random)

    def solve_skeleton(self) -> None:
        """Value iteration, until no entry of the bias moves by the accuracy."""
        bias, backed_up, n_actions = self.bias, self.backed_up, len(self.preferences)
        self.outcome[0]["plans"] += 1
        for _ in range(MAX_SWEEPS):
            mean, least, moved = bias.sum() / len(bias), np.inf, 0.0
            for state in range(len(bias)):
                best, needed = -np.inf, self.skeleton_visits[unsigned(state)]
                for action in range(n_actions):
                    pair = state * n_actions + action
                    is_allowed = self.allowed[unsigned(state), unsigned(action)]
                    if is_allowed and self.laws.counts.visits(pair) >= needed:
                        best = max(best, self.laws.expected(pair, bias, mean))
                backed_up[unsigned(state)], least = best, min(least, best)
            for state in span(0, len(bias)):
                moved = max(moved, abs(backed_up[state] - least - bias[state]))
                bias[state] = backed_up[state] - least
            if moved < self.accuracy:
                return
        self.outcome[0]["unconverged"] += 1

    def weigh_actions(self, state: int, allowed: Bools) -> None:
        """Set each preference to minus the index, or to a bound on that which already loses."""
        laws, preferences, first = self.laws, self.preferences, state * len(allowed)
        mean, best, ceiling = self.bias.sum() / len(self.bias), -np.inf, 1.0
        for value in self.bias:
            ceiling = max(ceiling, 1 + value)
        for action in range(len(allowed)):
            if allowed[action]:
                preferences[action] = laws.expected(first + action, self.bias, mean)
                best = max(best, preferences[action])
        to_beat = np.inf
        for action in range(len(allowed)):
            if allowed[action] and preferences[action] == best:
                to_beat = min(to_beat, math.log(laws.counts.visits(first + action)))
        target = Target(self.bias, best, ceiling - best)
        for action in range(len(allowed)):
            if allowed[action]:
                index = math.log(laws.counts.visits(first + action))
                if preferences[action] < best:
                    index += self.evidence_against(first + action, target, to_beat - index)
                preferences[action] = -index

    def evidence_against(self, pair: int, target: Target, enough: float) -> float:
        """N·K, or a lower bound on it that is above `enough`."""
        laws, visits = self.laws, self.laws.counts.visits(pair)
        extra, top = 0.0, _TOP_TILT
        if self.adds_log_ceiling:
            ceiling = target.mean + target.room
            extra, top = visits * math.log(ceiling), 1 - _PACKAGE_MARGIN * target.room / ceiling
        if extra > enough:
            return extra
        tilt = min(top, self.tilts[pair])
        bound = extra + visits * laws.dual(pair, target, tilt)
        if bound > enough:
            return bound
        tilt = self.tilts[pair] = laws.best_tilt(pair, target, tilt, top, _INDEX_ERROR / visits)
        return extra + visits * laws.dual(pair, target, tilt)

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        pair = state * len(self.preferences) + action
        self.laws.add(pair, reward, next_state)
        needed = math.log(self.laws.counts.visits(pair)) ** 2
        self.skeleton_visits[state] = max(self.skeleton_visits[state], needed)

    def advance(self, steps: int) -> None:
        pass

    def is_full(self) -> bool:
        return self.laws.counts.is_full()

    def estimates(self) -> Estimates:
        return self.laws.counts.estimates()
