"""Sampling a learner between kernel calls. A run that is not diagnosed never comes here."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from driftrl.agents.contract.offers import Detailed, Diagnosable, Estimating
from driftrl.agents.contract.python import PythonLearner, learner_range
from driftrl.agents.contract.task import Task
from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import InputError
from driftrl.core.limits import check_limit, whole_number
from driftrl.envs.tables import Block
from driftrl.evaluation.diagnosis import Diagnosis
from driftrl.evaluation.loop import Player

DEFAULT_SAMPLES = 200
MAX_DIAGNOSED_STEPS, _MOST_NUMBERS = 10_000_000, 20_000_000
_FEWER = "give diagnose a smaller number of samples"
_GOLDEN = (math.sqrt(5) - 1) / 2


def sample_steps(diagnose: bool | int, horizon: int, n_pairs: int) -> Ints:
    """One in each of equal stretches, at a varying place, or a periodic restart would alias."""
    check_limit("the length of a diagnosed run", horizon, MAX_DIAGNOSED_STEPS)
    wanted = DEFAULT_SAMPLES if diagnose is True else whole_number("diagnose", diagnose, 1, 2**62)
    count = min(wanted, horizon)
    check_limit("a diagnosis's samples × states × actions", count * n_pairs, _MOST_NUMBERS, _FEWER)
    ends = np.arange(count + 1) * horizon // count
    early = np.arange(count)[::-1] * _GOLDEN % 1 * (np.diff(ends) // 2)
    return ends[1:] - early.astype(np.int64)


class Recorder:
    """Stands between the blocks and a player, whose ledger must keep a trajectory."""

    def __init__(self, player: Player, task: Task, steps: Ints) -> None:
        self._player, self._task, self._steps = player, task, steps
        self._samples: dict[str, dict[int, Floats]] = defaultdict(dict)
        self._alarms: set[int] = set()
        self._taken = 0

    def play(self, block: Block, between_calls: Callable[[], None]) -> None:
        start, length = 0, len(block.table_of_step)
        while start < length:
            due = int(self._steps[self._taken]) - block.first_step
            self._player.play(block, between_calls, slice(start, due))
            if due <= length:
                self._sample()
            start = due

    def diagnosis(self) -> Diagnosis:
        trajectory, count = self._player.ledger.trajectory, len(self._steps)
        plays = np.zeros((count, *self._task.allowed.shape), np.int32)
        sample = np.repeat(np.arange(count), np.diff(self._steps, prepend=0))
        np.add.at(plays, (sample, trajectory["state"], trajectory["action"]), 1)
        values = {}
        for name, samples in self._samples.items():
            values[name] = np.full((count, *next(iter(samples.values())).shape), np.nan)
            values[name][list(samples)] = list(samples.values())
        return Diagnosis(self._steps, plays, values)

    def _sample(self) -> None:
        learner, task = self._player.learner, self._task
        low, high = learner_range(learner, task.reward_range)
        for name, value in self._offered(learner).items():
            numbers = self._checked(name, value)
            is_reward = name in ("optimistic_gain", "optimistic_reward")
            self._samples[name][self._taken] = (
                low + (high - low) * numbers if is_reward else numbers
            )
        self._taken += 1

    def _offered(self, learner: Any) -> dict[str, Any]:
        offered: dict[str, Any] = {}
        allowed = self._task.allowed
        if isinstance(learner, Estimating):
            remembered = learner.estimates().transition_samples.reshape(allowed.shape)
            offered["visits"] = np.where(allowed, remembered, np.nan)
        details = learner.details(self._task.reward_range) if isinstance(learner, Detailed) else {}
        if "changes" in details:
            self._alarms.update(details["changes"])
            offered["alarms"] = len(self._alarms)
        agent = learner.agent if isinstance(learner, PythonLearner) else learner
        own = agent.diagnostics() if isinstance(agent, Diagnosable) else {}
        if not (isinstance(own, Mapping) and all(isinstance(name, str) for name in own)):
            raise InputError(
                f"{self._task.agent_name}'s diagnostics must return a dictionary of numbers "
                f"or arrays by name, not {own!r:.60}"
            )
        return offered | dict(own)

    def _checked(self, name: str, value: Any) -> Floats:
        what = f"{self._task.agent_name}'s diagnostic {name!r}"
        try:
            numbers = np.array(value, np.float64)
        except (TypeError, ValueError):
            raise InputError(f"{what} must be a number or an array, not {value!r:.60}") from None
        check_limit(f"the size of {what}", numbers.size * len(self._steps), _MOST_NUMBERS, _FEWER)
        shape = next(iter(self._samples[name].values()), numbers).shape
        if numbers.shape != shape:
            raise InputError(f"{what} changed its shape from {shape} to {numbers.shape}")
        return numbers
