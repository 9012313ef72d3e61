"""A decision starts from the base policy's action, and tries its neighbours by rolling the base
policy out after each, on the same paths.

Where an action has a fixed cost, no linear policy is near the best. The base policy is then held
back and topped up, as in an (s, S) policy, by two amounts that long runs choose for each unit.
"""

from copy import copy
from itertools import product
from typing import NamedTuple

import numpy as np

from driftrl.control.constants import PATHS, SAMPLE
from driftrl.control.contracts import Question
from driftrl.control.planning.cores import on_all_cores
from driftrl.control.planning.limits import Limits
from driftrl.control.planning.rollout.base import NOISE, PAIRS, TAIL, BasePolicy
from driftrl.control.planning.rollout.runs import Runs
from driftrl.control.planning.rollout.shape import Shape
from driftrl.core.arrays import Floats
from driftrl.systems.system import System

# A neighbour must lead by a share of its standard error, since the base policy saw more paths.
_MOST_ROUNDS, _LEAD = 12, 0.5
_FINEST = 0.04  # of the search's steps, in scales
# The least that is wanted before a batch, and its extra, in scales. The first is no batching.
_BATCHES = np.array([*product([0, 0.5, 1, 1.5, 2.5], [0, 1, 2, 3, 5, 8, 12, 18, 28, 45]), (1e9, 0)])
_BATCH_STEPS, _STEPS_PER_CHOICE = 160, 8


class RolloutPolicy(NamedTuple):
    action: Floats
    memory: Floats | None  # the row of the unit's batches, and the steps since that was chosen
    planner: "RolloutPlanner"
    question: Question

    def act(self, lead: int, states: Floats, given: Floats) -> Floats:
        runs = self.planner.base.runs(self.question, lead + 1, PAIRS)
        if self.memory is None or not self.memory[0]:
            return runs.actions(lead, states)
        return runs.actions(lead, states, self.planner.batches(runs, self.memory[:1]))


class RolloutPlanner:
    def __init__(self, system: System, shape: Shape) -> None:
        self.base, self._shape = BasePolicy(system, shape), shape

    def plan(self, question: Question) -> RolloutPolicy:
        return self.plan_many([question])[0]

    def plan_many(self, questions: list[Question]) -> list[RolloutPolicy]:
        if not questions[0].is_final:
            twin = copy(self)
            twin.base = copy(self.base)
            return twin.plan_many([questions[0]._replace(is_final=True)])
        self.base.study(questions)
        return on_all_cores(self._policy, questions)

    def batches(self, runs: Runs, rows: Floats) -> Floats:
        sizes = runs.scales * self._shape.has_setup
        return _BATCHES.take(rows.astype(np.int64), axis=0, mode="clip").T[:, None] * sizes[:, None]

    def _policy(self, question: Question) -> RolloutPolicy:
        runs = self.base.runs(question, 2 * self._shape.delay + TAIL, SAMPLE)
        state, memory = question.state[:, None], question.memory
        if self._shape.has_setup.any():
            if memory is None or memory[1] >= _STEPS_PER_CHOICE:
                memory = np.array([self._best_batches(question), 0.0])
            memory = memory + np.arange(2)
            if memory[0]:
                action = runs.actions(0, state, self.batches(runs, memory[:1]))[:, 0]
                return RolloutPolicy(action, memory, self, question)
        return RolloutPolicy(_best_neighbour(runs, state), memory, self, question)

    def _best_batches(self, question: Question) -> int:
        runs = self.base.runs(question, _BATCH_STEPS, PATHS)
        rows = np.arange(len(_BATCHES), dtype=np.float64).repeat(PATHS)
        start = np.repeat(question.state[:, None], len(rows), axis=1)
        rewards = runs.play(start, batches=self.batches(runs, rows))[0]
        # Later steps fade out, so that it matters little where in a batch the runs end.
        totals = np.linspace(2, 0, _BATCH_STEPS).clip(max=1) @ rewards
        return int(totals.reshape(-1, PATHS).sum(axis=1).argmax())


def _best_neighbour(runs: Runs, state: Floats) -> Floats:
    limits, axes = runs.limits, np.eye(len(runs.scales))
    moves = [*axes, *-axes, *(x - y for x, y in product(axes, axes) if (x != y).any())]
    steps, finest = NOISE * runs.scales, np.maximum(_FINEST * runs.scales, limits.is_whole)
    best, last, returns = runs.actions(0, state)[:, 0], 0, dict[bytes, Floats]()
    for _ in range(_MOST_ROUNDS):
        # After an action of unusual size the base policy may undo any small change, so the usual
        # size is tried too.
        usual = limits.snapped(best.clip(-runs.scales, runs.scales)[:, None])[:, 0]
        trials = [best, *(_moved(limits, best, steps * move) for move in moves), usual]
        if fresh := {x.tobytes(): x for x in trials if x.tobytes() not in returns}:
            first = np.repeat(np.column_stack(list(fresh.values())), SAMPLE, axis=1)
            rewards = runs.play(np.repeat(state, first.shape[1], axis=1), first=first)[0]
            returns |= zip(fresh, rewards.sum(axis=0).reshape(-1, SAMPLE), strict=True)
        leads = np.array([returns[x.tobytes()] for x in trials]) - returns[best.tobytes()]
        winner = int((leads.mean(axis=1) - _LEAD * leads.std(axis=1) / np.sqrt(SAMPLE)).argmax())
        if winner == 0 and (steps <= finest).all():
            break
        # Steps grow while one way keeps winning, since the base policy may be far out.
        steps = steps * (2 if winner and winner == last else 1 if winner else 0.5)
        best, last = trials[winner], winner
    return best


def _moved(limits: Limits, action: Floats, move: Floats) -> Floats:
    pairs = enumerate(zip(action.tolist(), move.tolist(), strict=True))
    return np.array([limits.stepped(part, x, y) if y else x for part, (x, y) in pairs])
