"""The live agent: checks each call, then runs the same learner as the simulation."""

import os
import sys
import threading
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from driftrl.agents.contract import kernels
from driftrl.agents.contract.arguments import checked_reward, veto_mask
from driftrl.agents.contract.learner import to_unit, with_room
from driftrl.agents.contract.offers import FollowsPlan
from driftrl.agents.contract.python import PythonLearner, learner_range
from driftrl.agents.contract.task import Task
from driftrl.core.arrays import Bools, Floats, Ints, Records
from driftrl.core.errors import InputError, UnsupportedError
from driftrl.core.limits import MAX_HORIZON, whole_number
from driftrl.live.forking import give_lock
from driftrl.live.insight import Insight
from driftrl.live.ownership import Ownership
from driftrl.live.readout import Readout
from driftrl.live.receipts import Receipt
from driftrl.live.saving import Making, read_agent_file, stored_checksum, write_agent_file
from driftrl.live.snapshot import learner_from, snapshot_of
from driftrl.mdp.checks import numbers
from driftrl.systems.bins import Bins
from driftrl.systems.labels import Labels

_ROWS_PER_CALL = 2**14
# A number or a name or, for an agent with bins, the readings.
State = int | str | float | Sequence[float] | Floats


@dataclass(eq=False, repr=False)
class Agent:
    """Made by `make_agent`, `fit` or `load_agent`.

    A call that raises leaves the agent as it was. Calls from several threads take turns.
    """

    name: str
    states: Labels
    actions: Labels
    allowed: Bools
    reward_range: tuple[float, float]
    told: dict[str, Any]
    _learner: Any
    _making: Making
    bins: Bins | None = None
    steps: int = 0  # the number of the next step: `observe` adds one, `advance` many
    _last_state: int = 0
    _origin: int = 0  # the step at which the learner's own clock reads 0
    _logs: tuple[Receipt, ...] = ()  # of the logs that it has learned, the latest last
    _lock: threading.RLock = field(init=False)

    def __post_init__(self) -> None:
        self.n_states, self.n_actions = self.states.count, self.actions.count
        # Numbers below these need no further check.
        self._plain_states = 0 if self.states.clashes or self.bins else self.n_states
        self._plain_actions = 0 if self.actions.clashes else self.n_actions
        self._plain_rewards = self._accepted_range
        self._learner_range = learner_range(self._learner, self.reward_range)
        self._files = Ownership("agent", stored_checksum)
        give_lock(self)
        # Kernels trust this mask, so users get a copy.
        self._allowed, self.allowed = np.array(self.allowed), np.array(self.allowed)
        self.allowed.flags.writeable = False
        self._reader = Readout(self._learner, self._allowed, self.reward_range)

    def act(self, state: State, allowed: Any = None, explore: bool = True) -> Any:
        """The action to take.

        Named actions come back as names, unless a named state came as a number and no
        action's name looks like another's number.

        Parameters
        ----------
        allowed
            A veto for this call: a boolean per action, or a set of the actions that may be taken.
        explore
            False gives the best guess, with no probing, and leaves the agent unchanged.
        """
        number = (
            state
            if type(state) is int and 0 <= state < self._plain_states
            else self._state_number(state)
        )
        mask = self._allowed[number] if allowed is None else self._vetoed(number, allowed)
        with self._lock:
            if explore:
                action = self._act(self._learner, number, mask)
            else:
                action = self._readout().guess(number, mask)
        if self.actions.names and (
            isinstance(state, str)
            or not self.states.names
            or self.actions.clashes
            or (self.bins and not isinstance(state, Integral))
        ):
            return self.actions.names[action]
        return action

    def observe(self, state: State, action: int | str, reward: float, next_state: State) -> None:
        """Learn from one step. The action need not be the one that `act` proposed."""
        if not (type(state) is int and 0 <= state < self._plain_states):
            state = self._state_number(state)
        if not (type(action) is int and 0 <= action < self._plain_actions):
            action = self.actions.number(action)
        if not (type(next_state) is int and 0 <= next_state < self._plain_states):
            next_state = self._state_number(next_state)
        if not self._allowed[state, action]:
            raise InputError(
                f"action {self.actions.label(action)!r} is forbidden "
                f"in state {self.states.label(state)!r}"
            )
        if not (
            type(reward) is float and self._plain_rewards[0] <= reward <= self._plain_rewards[1]
        ):
            reward = float(self._as_learned(checked_reward(reward, self._accepted_range)))
        scaled = to_unit(reward, self._learner_range)
        with self._lock:
            while not self._observe(self._learner, state, action, scaled, next_state):
                self._learner = with_room(self._learner)
            self.steps += 1
            self._last_state = next_state

    def advance(self, steps: int) -> None:
        """Let time pass with nothing observed, as in an outage."""
        steps = whole_number("steps", steps, 0, MAX_HORIZON)
        if steps:
            with self._lock:
                kernels.advance(self._learner, steps)
                self.steps += steps

    @property
    def policy(self) -> Ints:
        """The number of the action that ``act(state, explore=False)`` takes in each state."""
        with self._lock:
            return self._readout().policy()

    @property
    def played_policy(self) -> Ints | None:
        """The plan that `act` is following, optimism included, where `policy` is the best guess.

        None before the first plan, and for an agent that decides afresh at every step.
        """
        with self._lock:
            learner = self._learner
            return learner.planned_policy() if isinstance(learner, FollowsPlan) else None

    @property
    def gain(self) -> float | None:
        """The reward per step that it expects from here on, if it has any idea.

        `adaptive` withholds it unless it can give a `gain_interval` too.
        """
        with self._lock:
            return self._readout().gain()

    @property
    def gain_interval(self) -> tuple[float, float] | None:
        """Bounds that cover what `policy` really earns a step, at least 9 times in 10."""
        with self._lock:
            outlook = self._readout().outlook(self.policy)
        return outlook and (outlook.low, outlook.high)

    def inspect(self) -> Insight:
        """Its policy, gain and estimates; for `adaptive` also its memory and the switches seen."""
        with self._lock:
            details = self._readout().details()
            if "changes" in details:
                details["changes"] = tuple(self._origin + step for step in details["changes"])
            about = (self.name, self.states, self.actions, self.allowed, self.reward_range)
            return Insight(*about, self.steps, takes_any_reward=self._takes_any_reward, **details)

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write the whole agent. The file is replaced at once or not at all.

        Without `overwrite`, a file is replaced only if it is as this agent last loaded or saved it.
        """
        if isinstance(self._learner, PythonLearner):
            raise UnsupportedError(
                f"{self.name} is a Python object, and agent files hold no pickles"
            )
        with self._lock:
            write_agent_file(path, self._state(), self._files, overwrite)

    def _state(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "recipe": self._making,
            "bins": self.bins,
            "state_names": self.states.names,
            "action_names": self.actions.names,
            "allowed": self._allowed,
            "reward_range": self.reward_range,
            "told": self.told,
            "learner": self._learner,
            "steps": self.steps,
            "last_state": self._last_state,
            "origin": self._origin,
            "logs": self._logs,
        }

    def __getstate__(self) -> dict[str, Any]:
        # A copy, because pickle reads the arrays after the lock has been given up.
        with self._lock:
            return deepcopy(self._state() | {"files": self._files})

    def __setstate__(self, state: dict[str, Any]) -> None:
        n_states, n_actions = state["allowed"].shape
        Agent.__init__(
            self,
            state["name"],
            Labels("state", n_states, state["state_names"]),
            Labels("action", n_actions, state["action_names"]),
            *(state[key] for key in ("allowed", "reward_range", "told", "learner", "recipe")),
            *(state[key] for key in ("bins", "steps", "last_state", "origin", "logs")),
        )
        self._files = state.get("files", self._files)

    def __copy__(self) -> "Agent":
        # A shallow copy would share the learner's arrays, but not its lock or its clock.
        twin = type(self).__new__(type(self))
        twin.__setstate__(self.__getstate__())
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> "Agent":
        return self.__copy__()

    def __repr__(self) -> str:
        return f"Agent({self.name!r}, {self.n_states} states, {self.n_actions} actions)"

    @property
    def _takes_any_reward(self) -> bool:
        return self._making.beyond_range == "take"

    @property
    def _accepted_range(self) -> tuple[float, float]:
        if self._takes_any_reward:
            return -sys.float_info.max, sys.float_info.max
        return self.reward_range

    def _as_learned(self, rewards: Any) -> Any:
        """An accepted reward may still lie outside the range by a rounding error."""
        return np.clip(rewards, *self._accepted_range)

    def _readout(self) -> Readout:
        return self._reader.at(self._learner, self.steps, self._last_state)

    def _state_number(self, state: Any) -> int:
        if self.bins is None or isinstance(state, str):
            return self.states.number(state)
        if isinstance(state, Integral):
            if len(self.bins.cuts) == 1:
                raise InputError(
                    f"state {state} is ambiguous: it may be a reading or the number of a bin. "
                    f"Pass the reading in a list, as [{state}]"
                )
            return self.states.number(state)
        readings: Any = [state] if isinstance(state, Real) else state
        if numbers("readings", readings).ndim != 1:
            raise InputError(f"state must be a list of the readings, not {state!r}")
        return int(self.bins(*readings))

    @cached_property
    def _act(self) -> Any:
        return kernels.act.bind(self._learner, 0, self._allowed[0])

    @cached_property
    def _observe(self) -> Any:
        return kernels.observe.bind(self._learner, 0, 0, 0.0, 0)

    def _vetoed(self, state: int, permitted: Any) -> Bools:
        mask = veto_mask(permitted, self.actions) & self._allowed[state]
        if not mask.any():
            raise InputError(f"allowed leaves no action in state {self.states.label(state)!r}")
        return mask

    def _replay(self, experience: Records, origin: int) -> None:
        """Observe many steps at compiled speed. Nothing is checked: `fit` has seen to that."""
        with self._lock:
            self._origin += origin
            self.steps += origin
            while len(experience):
                self._learner = with_room(self._learner)
                rows = experience[:_ROWS_PER_CALL]
                done = kernels.replay(self._learner, rows, self._learner_range)
                if done:
                    self.steps += done + int(experience["gap"][:done].sum())
                    self._last_state = int(experience["next_state"][done - 1])
                experience = experience[done:]


def load_agent(path: str | os.PathLike[str]) -> Agent:
    """The agent that `Agent.save` wrote. It goes on exactly as the saved one would have.

    If its learner has been redesigned since, it starts from the saved knowledge, with a warning.
    """
    agent = Agent.__new__(Agent)
    state, checksum = read_agent_file(path)
    agent.__setstate__(state)
    agent._files.record(path, checksum)
    return agent


def progress_of(agent: Agent) -> dict[str, Any]:
    """What it has learned, for an owner that keeps it in a file of its own."""
    return {"steps": agent.steps, "learner": snapshot_of(agent._learner)}


def restore_progress(agent: Agent, progress: dict[str, Any], task: Task) -> None:
    agent._learner, agent.steps = learner_from(progress["learner"], task), int(progress["steps"])
