"""The default agent's step: choose, watch for change, learn, and back up a few states."""

import math
from typing import Any, NamedTuple

import numpy as np

from driftrl.agents.adaptive.appraisal import (
    APPEAL,
    NEXT_VALUE,
    REWARD,
    ROWS,
    UNKNOWN,
    appraise,
    appraise_apart,
    untried_bonus,
)
from driftrl.agents.adaptive.forecast import forecast
from driftrl.agents.adaptive.interest import Interest
from driftrl.agents.adaptive.model import NO_NOISE, Model
from driftrl.agents.adaptive.readout import estimates_of, knowledge_of, pace_of
from driftrl.agents.adaptive.recency import move_to_front, next_older
from driftrl.agents.adaptive.tuning import Tuning
from driftrl.agents.contract.choice import best_allowed
from driftrl.agents.contract.estimates import Estimates
from driftrl.agents.contract.knowledge import Knowledge
from driftrl.agents.contract.task import Task
from driftrl.core.arrays import Bools, Floats, Ints, Records, records
from driftrl.jit.compile import part
from driftrl.jit.indexing import unsigned
from driftrl.jit.random import Random

_NONE = -1
_SMOOTHING = 0.003
_YOUNG_VISITS = 8


@part
class Adaptive(NamedTuple):
    model: Model
    interest: Interest
    states: Records
    summary: Records
    options: Floats
    random: Random
    # A `Tuning` as one record: a tuple would be converted field by field in every live call.
    tuning: Records

    @staticmethod
    def new(task: Task, model: Model, habit: Ints | None, tuning: Tuning) -> "Adaptive":
        real, whole = np.float64, np.int64
        states = records(
            task.n_states + 1,
            value=real,
            curiosity=real,
            visits=whole,
            tried=whole,
            greedy=whole,
            habit=whole,
            newer=whole,
            older=whole,
        )
        states["newer"] = states["older"] = task.n_states
        states["habit"][:-1] = _NONE if habit is None else habit
        summary = records(
            1,
            gain=real,
            mean_gap=real,
            surprise_power=real,
            next_value_power=real,
            sweep_credit=real,
            last_error=real,
            trust=real,
            states_seen=whole,
            cursor=whole,
            appraised=whole,
        )
        summary["cursor"], summary["appraised"] = task.n_states, _NONE
        summary["trust"] = habit is not None
        interest, options = (
            Interest.new(task.allowed, tuning),
            np.zeros((len(ROWS), task.n_actions)),
        )
        constants = records(1, **dict.fromkeys(tuning._fields, real))
        constants[0] = tuning
        return Adaptive(model, interest, states, summary, options, task.new_random(), constants)

    def act(self, state: int, allowed: Bools) -> int:
        if self.summary[0]["appraised"] != state:
            appraise_apart(self, state)
        return best_allowed(self.options[APPEAL], allowed, self.random)

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        pair, record = state * self.options.shape[1] + action, self.states[unsigned(state)]
        self.note_refusals(state, action)
        self.note_visit(state, next_state)
        visits = self.model.pairs[unsigned(pair)]["visits"]
        if visits:
            if self.summary[0]["appraised"] != state:
                appraise_apart(self, state)
            self.watch_for_change(pair, action, reward, next_state)
        else:
            record["tried"] += 1
        self.model.learn(pair, reward, next_state, self.tuning[0])
        was_news = visits < _YOUNG_VISITS or action != record["greedy"]
        self.back_up(state if was_news else _NONE, next_state)

    def advance(self, steps: int) -> None:
        self.model.skip(steps)
        self.summary[0]["appraised"] = _NONE

    def is_full(self) -> bool:
        return self.model.is_full()

    def rate(self, state: int, values: Floats) -> None:
        """While the starting policy is trusted, another action must win by a margin."""
        habit = self.states[state]["habit"]
        caution = self.summary[0]["trust"] * self.tuning[0].caution
        for action in range(len(values)):
            pair = state * len(values) + action
            if self.model.pairs[pair]["visits"] == 0:
                values[action] = np.inf if action == habit else UNKNOWN
                continue
            seen = forecast(self.model, self.states, pair, 0.0, self.tuning[0])
            values[action] = seen.reward + seen.next_value
            if action != habit:
                values[action] -= caution * math.sqrt(seen.variance)

    def estimates(self) -> Estimates:
        return estimates_of(self.model, self.tuning[0])

    def details(self, reward_range: tuple[float, float]) -> dict[str, Any]:
        return pace_of(self.model, self.tuning[0])

    def knowledge(self) -> Knowledge:
        habit = self.states["habit"][:-1]
        policy, trust = None if habit[0] == _NONE else habit, float(self.summary[0]["trust"])
        return knowledge_of(self.model, self.tuning[0], policy, trust)

    def note_refusals(self, state: int, action: int) -> None:
        """A bonus that an operator will not let it collect must not keep drawing it here."""
        if self.summary[0]["appraised"] == state:
            appeal, first = self.options[APPEAL], state * self.options.shape[1]
            for other in range(len(appeal)):
                self.interest.pairs[unsigned(first + other)]["refused"] = (
                    appeal[other] > appeal[action]
                )

    def note_visit(self, state: int, next_state: int) -> None:
        here, there, summary = self.states[state], self.states[next_state], self.summary[0]
        if summary["cursor"] == state:
            summary["cursor"] = here["newer"]
        move_to_front(self.states, state, here["visits"] > 0)
        summary["states_seen"] += here["visits"] == 0
        here["visits"] += 1
        if there["visits"] == 0:
            there["value"] = here["value"]
            there["curiosity"] = 0.0 if summary["trust"] else untried_bonus(self)
        if summary["trust"]:
            probation = self.tuning[0].probation * len(self.model.pairs)
            summary["trust"] = max(0.0, summary["trust"] - 1 / probation)

    def watch_for_change(self, pair: int, action: int, reward: float, next_state: int) -> None:
        summary, visits = self.summary[0], self.model.pairs[unsigned(pair)]["visits"]
        luck = self.states[unsigned(next_state)]["value"] - self.options[NEXT_VALUE, action]
        surprise = reward - self.options[REWARD, action] + luck
        if self.interest.has_changed(
            pair, surprise, visits, summary["surprise_power"], self.tuning[0]
        ):
            self.model.doubt(pair, self.tuning[0])
        power, next_power = surprise**2 + NO_NOISE, luck**2 + NO_NOISE
        summary["surprise_power"] += _SMOOTHING * (power - summary["surprise_power"])
        summary["next_value_power"] += _SMOOTHING * (next_power - summary["next_value_power"])

    def back_up(self, left_state: int, next_state: int) -> None:
        """The state just left, a few more in turn, then the next one, ready for `act`."""
        summary, tuning = self.summary[0], self.tuning[0]
        # A change of context moves every pair at once.
        lap = tuning.context_sweep_steps if self.model.uses_context() else tuning.sweep_steps
        due = min(tuning.most_sweep_backups, summary["states_seen"] / lap)
        sweeps = int(summary["sweep_credit"] + due)
        summary["sweep_credit"] += due - sweeps
        # One loop for all three kinds, so that the appraisal is compiled once.
        for turn in range(0 if left_state == _NONE else -1, sweeps + 1):
            state = left_state if turn < 0 else next_state
            if 0 <= turn < sweeps:
                state = summary["cursor"] = next_older(self.states, summary["cursor"])
            found, record = appraise(self, state), self.states[unsigned(state)]
            if found.best == UNKNOWN:
                continue
            error = found.best - summary["gain"] - record["value"]
            record["value"] += error
            record["greedy"], record["curiosity"] = found.greedy, found.curiosity
            if turn == sweeps:
                # An error in the gain comes back once a lap, and a lap can visit every state.
                summary["gain"] += tuning.gain_step * error / (3 + summary["states_seen"])
                # Errors that persist are a change in the gain, which can be followed at once.
                last, summary["last_error"] = summary["last_error"], error
                lasting = max(0.0, min(error, last)) + min(0.0, max(error, last))
                summary["gain"] += tuning.lasting_gain_step * lasting
                summary["mean_gap"] += _SMOOTHING * (
                    found.mean_gap + NO_NOISE - summary["mean_gap"]
                )
