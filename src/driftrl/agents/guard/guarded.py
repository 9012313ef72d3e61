"""A learner and a starting policy, with the guard choosing between them."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from driftrl.agents.contract.estimates import Estimates, TrackRecord
from driftrl.agents.contract.invariants import check_part, like, require, within
from driftrl.agents.contract.knowledge import Knowledge
from driftrl.agents.contract.task import Task
from driftrl.agents.guard.ledger import NO_MODEL, Guard, Ticket
from driftrl.agents.guard.stretches import LEARNER, new_turn
from driftrl.core.arrays import Bools, Floats, Ints, Records, records
from driftrl.core.seeds import Stream
from driftrl.jit.compile import compiled, part
from driftrl.jit.random import new_random

_MOST_OUTSTANDING = 1024
_FREE = -1


@part
class Guarded(NamedTuple):
    """Only a step that follows an `act` is the guard's. A log's rows teach the learner alone."""

    learner: Any
    policy: Ints
    guard: Guard
    turn: Records
    issued: Records  # the latest decisions, in a ring
    counts: Records
    in_reach: Bools  # scratch: the allowed actions that the leash permits
    reward_range: tuple[float, float]

    @staticmethod
    def new(learner: Any, task: Task, policy: Ints, max_loss: float) -> "Guarded":
        issued = records(
            _MOST_OUTSTANDING, state=np.int64, action=np.int64, **Ticket.__annotations__
        )
        issued["state"] = _FREE
        return Guarded(
            learner,
            np.array(policy, np.int64),
            Guard.new(max_loss, new_random(task.seed, Stream.GUARD)),
            new_turn(),
            issued,
            records(1, issued=np.int64, outstanding=np.int64, fleet=np.int64),
            np.zeros(task.n_actions, np.bool_),
            (float(task.reward_range[0]), float(task.reward_range[1])),
        )

    def act(self, state: int, allowed: Bools) -> int:
        counts = self.counts[0]
        slot = self.issued[counts["issued"] % len(self.issued)]
        if slot["state"] != _FREE:
            self.guard.drop(_ticket_in(slot))
            counts["outstanding"] -= 1
        counts["issued"] += 1
        counts["outstanding"] += 1
        # Decisions that are outstanding together are a fleet's, each of whom needs a full stretch.
        is_first = self.turn[0]["left"] <= 0
        ticket = self.guard.choose(self.turn, state, max(counts["fleet"], counts["outstanding"]))
        counts["fleet"] = max(0 if is_first else counts["fleet"], counts["outstanding"])
        action = ruled = _nearest(self.policy[state], allowed)
        if ticket.acting == LEARNER:
            for each in range(len(allowed)):
                self.in_reach[each] = allowed[each] and abs(each - ruled) <= self.turn[0]["leash"]
            action = self.learner.act(state, self.in_reach)
            self.turn[0]["leash"] -= abs(action - ruled)
        slot["state"], slot["action"] = state, action
        slot["acting"], slot["arm"], slot["stretch"] = ticket.acting, ticket.arm, ticket.stretch
        slot["weight"], slot["expected"] = ticket.weight, ticket.expected
        slot["is_last"] = ticket.is_last
        return action

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        self.learner.observe(state, action, reward, next_state)
        counts, found, left = self.counts[0], _FREE, self.counts[0]["outstanding"]
        for back in range(1, len(self.issued) + 1):
            if left <= 0:
                break
            place = (counts["issued"] - back) % len(self.issued)
            slot = self.issued[place]
            left -= slot["state"] != _FREE
            # An action that someone overrode still answers its decision.
            if slot["state"] == state and (found == _FREE or slot["action"] == action):
                found = place
                if slot["action"] == action:
                    break
        if found != _FREE:
            low, high = self.reward_range
            earned = low + reward * (high - low)
            # A reward of exactly nothing must still be that after scaling there and back.
            earned = 0.0 if abs(earned) < 1e-14 * (high - low) else earned
            self.guard.enter(self.turn, _ticket_in(self.issued[found]), earned, NO_MODEL)
            self.issued[found]["state"] = _FREE
            counts["outstanding"] -= 1

    def advance(self, steps: int) -> None:
        self.learner.advance(steps)

    def is_full(self) -> bool:
        return self.learner.is_full()

    def rate(self, state: int, values: Floats) -> None:
        """The policy stands where the learner has not tried it, or has been found wanting."""
        self.learner.rate(state, values)
        is_wanting = self.guard.books[0]["steps"] > 0 and not self.guard.has_handed_over()
        if is_wanting or values[self.policy[state]] == -np.inf:
            values[self.policy[state]] = np.inf

    def estimates(self) -> Estimates:
        return self.learner.estimates()

    def track_record(self) -> TrackRecord:
        return self.learner.track_record()

    def details(self, reward_range: tuple[float, float]) -> dict[str, Any]:
        return self.learner.details(reward_range) | {"standing": self.guard.standing()}

    def knowledge(self) -> Knowledge:
        return replace(self.learner.knowledge(), policy=self.policy)


@compiled
def _ticket_in(slot: Any) -> Ticket:
    return Ticket(
        slot["acting"],
        slot["arm"],
        slot["stretch"],
        slot["weight"],
        slot["expected"],
        slot["is_last"],
    )


@compiled
def _nearest(wanted: int, allowed: Bools) -> int:
    """Under a veto, the nearest setting is the natural second choice."""
    best = -1
    for action in range(len(allowed)):
        if allowed[action] and (best < 0 or abs(action - wanted) < abs(best - wanted)):
            best = action
    return best


@check_part.register
def _guarded(found: Guarded, task: Task) -> None:
    check_part(found.learner, task)
    fresh = Guarded.new(None, task, np.zeros(task.n_states, np.int64), 0.0)
    like(tuple(found[1:]), tuple(fresh[1:]))
    within(found.policy, 0, task.n_actions, "the starting policy")
    for arms in (found.issued["acting"], found.issued["arm"], found.turn["open_arm"]):
        within(arms, 0, 2, "the guard")
    require(found.turn[0]["leash"] >= 0, "the guard")
    outstanding = np.count_nonzero(found.issued["state"] != _FREE)
    require(found.counts[0]["outstanding"] == outstanding, "the guard")
