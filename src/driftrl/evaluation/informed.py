"""The run of a learner that is told the system, and so sees the outside readings themselves."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from driftrl.agents.forecast.desk import DONE, Desk, appraise, record
from driftrl.agents.forecast.learner import ForecastLearner
from driftrl.agents.forecast.mechanics.probing import Prober
from driftrl.agents.forecast.mechanics.student import MOST_BETWEEN_CHECKS
from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.envs.driven.paths import Readings, SystemPath
from driftrl.envs.sampling import Sampler
from driftrl.envs.tables import Block
from driftrl.evaluation.loop import Ledger, Player, take_step
from driftrl.jit.compile import compiled, kernel

_STRIDE = 2048


class _Bridge(NamedTuple):
    """From the environment's numbering to the system's."""

    positions: Floats  # of each state's readings
    allowed: Bools
    n_signals: int
    nothing_ahead: Floats
    chore: Ints
    prober: Prober
    values: Floats  # of each state's readings
    rows: Floats  # of experience, for a learner with no step function; otherwise empty
    filled: Ints


class InformedPlayer(Player):
    def __init__(
        self,
        learner: ForecastLearner,
        allowed: Bools,
        sampler: Sampler,
        ledger: Ledger,
        path: SystemPath,
    ) -> None:
        self.learner: Any = learner
        self.ledger, self.seconds, self._sampler, self._path = ledger, 0.0, sampler, path
        system, experience = learner.system, learner.student.experience
        positions = system.pair_positions(np.arange(system.n_states) * system.n_actions)
        positions = np.repeat(positions, len(allowed) // system.n_states, axis=0)
        self._bridge = _Bridge(
            positions,
            allowed,
            len(system.signals),
            learner.nothing_ahead,
            np.zeros(1, np.int64),
            learner.student.prober,
            experience.values(positions),
            np.zeros((0 if system.step else MOST_BETWEEN_CHECKS, experience.rows.shape[1])),
            np.zeros(1, np.int64),
        )
        self._loop = None

    def play(
        self, block: Block, between_calls: Callable[[], None], part: slice = slice(None)
    ) -> None:
        learner, bridge, readings = self.learner, self._bridge, self._path.readings(block)
        offset, length, _ = part.indices(len(block.table_of_step))
        fixed = bridge, self._sampler, self.ledger, block, readings
        self._loop = self._loop or _simulate.bind(learner.desk(None), *fixed, 0, 0)
        began = time.thread_time()
        while offset < length:
            between_calls()
            due = learner.student.progress.due
            stride = due - int(bridge.filled[0]) if len(bridge.rows) else _STRIDE
            offset = self._loop(learner.desk(None), *fixed, offset, min(length, offset + stride))
            if bridge.filled[0] == due:
                learner.student.experience.add_rows(bridge.rows[:due])
                learner.study()
                bridge.filled[0] = 0
            if bridge.chore[0] != DONE:
                signals = readings.of_step[offset, : bridge.n_signals]
                learner.do_chore(int(bridge.chore[0]), None, signals, bridge.nothing_ahead)
        self.seconds += time.thread_time() - began


@kernel
def _simulate(
    desk: Desk,
    bridge: _Bridge,
    sampler: Sampler,
    ledger: Ledger,
    block: Block,
    readings: Readings,
    first: int,
    last: int,
) -> int:
    """Play the block's steps first..last-1, or until there is a chore. Return where it got."""
    question, n_actions = desk.question, bridge.allowed.shape[1]
    for offset in range(first, last):
        state, step = ledger.totals[0]["state"], block.first_step + offset
        outside = readings.of_step[offset]
        for axis in range(len(question.position)):
            question.position[axis] = bridge.positions[state, axis]
        signals = outside[: bridge.n_signals]
        bridge.chore[0] = appraise(desk, float(step), signals, bridge.nothing_ahead)
        if bridge.chore[0] != DONE:
            return offset
        action = 0
        for other in range(n_actions):
            action = other if question.worth[other] > question.worth[action] else action
        if len(bridge.rows):
            action = bridge.prober.choose(question.position, question.worth, bridge.allowed[state])
        reward, after = take_step(sampler, ledger, block, offset, state, action, n_actions)
        if len(readings.of_outcome):
            table = block.table_of_step[offset]
            outcome = sampler.pick(block.tables, table, state * n_actions + action, step)
            outside[0] = readings.of_outcome[table, outcome]
        if bridge.n_signals < len(outside):
            record(desk, step, outside[bridge.n_signals :])
        if len(bridge.rows):
            _write_row(bridge, state, action, outside, reward, after)
    return last


@compiled
def _write_row(
    bridge: _Bridge, state: int, action: int, outside: Floats, reward: float, after: int
) -> None:
    row, axes = bridge.rows[bridge.filled[0]], bridge.values.shape[1]
    bridge.filled[0] += 1
    for axis in range(axes):
        row[axis] = bridge.values[state, axis]
        row[axes + len(outside) + 2 + axis] = bridge.values[after, axis]
    for reading in range(len(outside)):
        row[axes + 1 + reading] = outside[reading]
    row[axes], row[axes + 1 + len(outside)] = action, reward
