"""An episodic learner on states enlarged by the phase of a known period.

Its row for (phase, state) is phase·S + state. Successors are stored as plain states, since their
phase is always the next one.
"""

from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from driftrl.agents.contract import kernels
from driftrl.agents.contract.estimates import Estimates
from driftrl.agents.contract.task import Task
from driftrl.agents.ucrl.belief.contract import Belief
from driftrl.agents.ucrl.belief.empirical import Empirical
from driftrl.agents.ucrl.episodic import Episodic
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.agents.ucrl.memory.everything import Everything
from driftrl.agents.ucrl.planning.cyclic import CyclicPlanner
from driftrl.agents.ucrl.planning.evi import Planner, plan
from driftrl.core.arrays import Bools, Floats, Ints, Records, records
from driftrl.core.limits import check_limit
from driftrl.jit.compile import part

MAX_PHASED_PAIRS = 2_000_000


@part
class Phased(NamedTuple):
    inner: Episodic
    guess: CyclicPlanner
    guess_belief: Empirical
    status: Records
    n_states: int
    period: int

    @staticmethod
    def new(task: Task, period: int, belief: Belief, alpha: float) -> "Phased":
        check_limit(
            f"states × actions × period for {task.agent_name}",
            task.n_pairs * period,
            MAX_PHASED_PAIRS,
            "it learns each phase apart; adaptive with period= does not",
        )
        counts = Counts.new(task.n_states, task.n_pairs * period)
        # Under a long period most pairs are never visited, so the pool starts small and grows.
        counts = counts._replace(entries=counts.entries[: 8 * (task.n_pairs + 1)].copy())
        inner = Episodic.new(
            replace(task, allowed=np.tile(task.allowed, (period, 1)), state_names=None),
            Everything(counts, np.ones(1, np.int64)),
            belief,
            cast(Planner, CyclicPlanner.new(task, period, alpha)),
        )
        status = records(1, phase=np.int64, has_guess=np.bool_)
        guess = CyclicPlanner.new(task, period, alpha)
        return Phased(inner, guess, Empirical(), status, task.n_states, period)

    def row_of(self, state: int) -> int:
        return int(self.status[0]["phase"] * self.n_states + state)

    def act(self, state: int, allowed: Bools) -> int:
        return self.inner.act(self.row_of(state), allowed)

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        self.inner.observe(self.row_of(state), action, reward, next_state)
        status = self.status[0]
        status["phase"] = status["phase"] + 1 if status["phase"] + 1 < self.period else 0
        status["has_guess"] = False

    def advance(self, steps: int) -> None:
        self.inner.advance(steps)
        self.status[0]["phase"] = (self.status[0]["phase"] + steps) % self.period
        self.status[0]["has_guess"] = False

    def is_full(self) -> bool:
        return self.inner.is_full()

    def rate(self, state: int, values: Floats) -> None:
        """Plan round the cycle: one phase's model alone would miss what the next ones pay."""
        memory = self.inner.memory
        if not self.status[0]["has_guess"]:
            plan(self.guess, self.guess_belief, memory.counts, memory.outlook(), self.inner.random)
            self.status[0]["has_guess"] = True
        for action in range(len(values)):
            values[action] = self.guess.action_values[self.row_of(state), action]

    def planned_policy(self) -> Ints | None:
        """That of the current phase."""
        plan = self.inner.planned_policy()
        return None if plan is None else plan.reshape(self.period, -1)[self.status[0]["phase"]]

    def diagnostics(self) -> dict[str, Any]:
        return self.inner.planning_totals()

    def gain_from(self, state: int) -> float:
        kernels.rate(self, state, np.zeros(self.guess.rewards.shape[1]))
        return float(self.guess.outcome[0]["gain"])

    def estimates(self) -> Estimates:
        """Those of the current phase."""
        counts = self.inner.memory.counts
        pairs = counts.pairs.reshape(self.period, -1)[self.status[0]["phase"]]
        return counts._replace(pairs=pairs).estimates()
