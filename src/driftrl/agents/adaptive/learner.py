"""Planning and choosing.

Two values per state are kept up by a few backups a step:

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
from driftrl.agents.adaptive.interest import Interest
from driftrl.agents.adaptive.model import NO_NOISE, Model
from driftrl.agents.adaptive.readout import estimates_of, pace_of
from driftrl.agents.adaptive.recency import move_to_front, next_older
from driftrl.agents.adaptive.tuning import Tuning
from driftrl.agents.estimates import Estimates
from driftrl.agents.learners.choice import best_allowed
from driftrl.agents.task import Task
from driftrl.core.arrays import Bools, Floats, Ints, Records, records
from driftrl.jit.compile import compiled_apart, part
from driftrl.jit.indexing import unsigned
from driftrl.jit.random import Random

# Rows of `options`, the figures of each action in the state last appraised.
_REWARD, _NEXT_VALUE, _DEVIATION, _PLANNED, _BONUS, _APPEAL = range(6)
UNKNOWN = -np.inf
_NONE = -1
_SMOOTHING = 0.003
_YOUNG_VISITS = 8
# Probes thin out as √t up to this age, and then stay at that rate for ever.
_MATURE_STEPS = 1e6
# Pulls back the values of states that have become unreachable, which would grow without bound.
_LEAK = 1e-5


class Appraisal(NamedTuple):
    best: float
    greedy: int
    curiosity: float
    mean_gap: float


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
            states_seen=whole,
            cursor=whole,
            appraised=whole,
        )
        summary["cursor"], summary["appraised"] = task.n_states, _NONE
        interest, options = Interest.new(task.allowed, tuning), np.zeros((6, task.n_actions))
        constants = records(1, **dict.fromkeys(tuning._fields, real))
        constants[0] = tuning
        return Adaptive(model, interest, states, summary, options, task.new_random(), constants)

    def act(self, state: int, allowed: Bools) -> int:
        if self.summary[0]["appraised"] != state:
            _appraise_apart(self, state)
        return best_allowed(self.options[_APPEAL], allowed, self.random)

    def observe(self, state: int, action: int, reward: float, next_state: int) -> None:
        pair, record = state * self.options.shape[1] + action, self.states[unsigned(state)]
        self.note_refusals(state, action)
        self.note_visit(state, next_state)
        visits = self.model.pairs[unsigned(pair)]["visits"]
        if visits:
            if self.summary[0]["appraised"] != state:
                _appraise_apart(self, state)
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
        """The starting policy keeps its place until another action wins by a standard error."""
        habit = self.states[state]["habit"]
        for action in range(len(values)):
            pair = state * len(values) + action
            if self.model.pairs[pair]["visits"] == 0:
                values[action] = np.inf if action == habit else UNKNOWN
                continue
            seen = forecast(self.model, self.states, pair, 0.0, self.tuning[0])
            values[action] = seen.reward + seen.next_value
            if habit != _NONE and action != habit:
                values[action] -= math.sqrt(seen.variance)

    def estimates(self) -> Estimates:
        return estimates_of(self.model, self.tuning[0])

    def details(self, reward_range: tuple[float, float]) -> dict[str, Any]:
        return pace_of(self.model, self.tuning[0])

    def may_try(self, state: int, action: int) -> bool:
        record = self.states[unsigned(state)]
        is_earned = record["visits"] >= self.tuning[0].patience * max(1, record["tried"])
        is_free = record["habit"] == _NONE or record["habit"] == action
        return self.interest.pairs[state * self.options.shape[1] + action]["allowed"] and (
            is_free or is_earned
        )

    def note_refusals(self, state: int, action: int) -> None:
        """A bonus that an operator will not let it collect must not keep drawing it here."""
        if self.summary[0]["appraised"] == state:
            appeal, first = self.options[_APPEAL], state * self.options.shape[1]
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
            there["curiosity"] = self.untried_bonus() if there["habit"] == _NONE else 0.0

    def watch_for_change(self, pair: int, action: int, reward: float, next_state: int) -> None:
        summary, visits = self.summary[0], self.model.pairs[unsigned(pair)]["visits"]
        luck = self.states[unsigned(next_state)]["value"] - self.options[_NEXT_VALUE, action]
        surprise = reward - self.options[_REWARD, action] + luck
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
            found, record = self.appraise(state), self.states[unsigned(state)]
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

    def untried_bonus(self) -> float:
        """Enough to pay for a trip across all the states seen."""
        return self.tuning[0].untried_bonus * (10 + self.summary[0]["states_seen"])

    def appraise(self, state: int) -> Appraisal:
        """Fill `options` for this state."""
        model, options, tuning, summary = self.model, self.options, self.tuning[0], self.summary[0]
        record, totals, n_actions = self.states[unsigned(state)], model.totals[0], options.shape[1]
        seen_range = model.seen_range()
        stakes = min(seen_range, tuning.gap_scale * summary["mean_gap"])
        age = min(totals["now"] + 100.0, _MATURE_STEPS)
        waits_per_step = 1 / (tuning.probe_interval * math.sqrt((1 + totals["pairs"]) * age))
        # Without a discount, a bonus already collected would circle for ever on cost-free loops.
        reach = 1 - 1 / (10 + tuning.curiosity_reach * summary["states_seen"])
        best, greedy, summary["appraised"] = UNKNOWN, 0, state
        for action in range(n_actions):
            pair = state * n_actions + action
            planned = bonus = UNKNOWN
            deviation = 0.0
            if model.pairs[unsigned(pair)]["visits"]:
                seen = forecast(model, self.states, pair, record["value"], tuning)
                next_value = seen.next_value + record["value"]
                options[_REWARD, action], options[_NEXT_VALUE, action] = seen.reward, next_value
                mean = seen.reward + (1 - _LEAK) * next_value
                # The cap stops optimism from feeding on the spread of values that it creates.
                planned = mean + tuning.planning_optimism * min(
                    seen_range, math.sqrt(seen.variance)
                )
                # Without this, it can settle for a poor reward after a switch, on stale knowledge.
                planned += tuning.hope * seen.lasting_doubt * (totals["high"] - seen.reward)
                # A few samples may all have met one successor, and so show no spread at all.
                unseen = (
                    tuning.shared_spread * summary["next_value_power"] * seen.successor_doubt**2
                )
                deviation = math.sqrt(seen.variance + unseen)
                waits = (totals["now"] - model.pairs[unsigned(pair)]["last_step"]) * waits_per_step
                bonus = self.interest.bonus(pair, waits, stakes, tuning)
                bonus += tuning.doubt_bonus * stakes * seen.lasting_doubt
                bonus = max(bonus, reach * seen.next_curiosity)
                greedy, best = action if planned > best else greedy, max(best, planned)
            elif self.may_try(state, action):
                bonus = self.untried_bonus()
            options[_DEVIATION, action] = deviation
            options[_PLANNED, action], options[_BONUS, action] = planned, bonus
        curiosity = gaps = 0.0
        for action in range(n_actions):
            gap = 0.0 if options[_PLANNED, action] == UNKNOWN else best - options[_PLANNED, action]
            worth = options[_BONUS, action] - gap
            options[_APPEAL, action] = worth + tuning.acting_optimism * options[_DEVIATION, action]
            is_refused = self.interest.pairs[unsigned(state * n_actions + action)]["refused"]
            curiosity, gaps = max(curiosity, 0.0 if is_refused else worth), gaps + gap
        return Appraisal(best, greedy, curiosity, gaps / max(1, record["tried"]))


@compiled_apart
def _appraise_apart(learner: Adaptive, state: int) -> None:
    learner.appraise(state)
