"""The run of a controller, which is told the system and so sees the outside readings themselves."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from driftrl.agents.recipes.forecast import Informed
from driftrl.control.arguments import Readings, Report, Request
from driftrl.control.forecasting.form import Period
from driftrl.control.learner import Learner, Parts
from driftrl.control.loop import Loop
from driftrl.core.arrays import Bools, Floats
from driftrl.envs.driven.paths import SystemPath
from driftrl.envs.sampling import Sampler
from driftrl.envs.tables import Block
from driftrl.evaluation.loop import Ledger, Player, take_step
from driftrl.jit.compile import kernel
from driftrl.systems.grid import Grid
from driftrl.systems.space import plain_number


class InformedPlayer(Player):
    def __init__(
        self, told: Informed, allowed: Bools, sampler: Sampler, ledger: Ledger, path: SystemPath
    ) -> None:
        self.learner: Any = told
        self.ledger, self.seconds, self._sampler, self._path = ledger, 0.0, sampler, path
        system, grid = told.system, Grid(told.system)
        self._control = Loop(
            Learner(system, Period(told.period) if told.period else None, told.seed, Parts()),
            None,
            0.0,
        )
        states = grid.states(np.arange(grid.n_states)).T.tolist()
        self._states = [
            (system.state_space.decode(x), x)
            for x in states
            for _ in range(len(allowed) // len(states))
        ]
        self._numbers = {tuple(each): number for number, each in enumerate(grid.actions.tolist())}

    def play(
        self, block: Block, between_calls: Callable[[], None], part: slice = slice(None)
    ) -> None:
        loop, system, readings = self._control, self._control.system, self._path.readings(block)
        first, length, _ = part.indices(len(block.table_of_step))
        began, n_signals, world = (
            time.thread_time(),
            len(system.signals),
            (self._sampler, self.ledger, block),
        )
        state, step = (
            int(self.ledger.totals[0]["state"]),
            _step.bind(*world, readings.of_outcome, 0, 0, 0, 0),
        )
        for offset, outside in enumerate(readings.of_step[first:length].tolist(), first):
            between_calls()
            (values, vector), outside = self._states[state], list(map(plain_number, outside))
            signals = dict(zip(system.signals, outside, strict=False))
            decision = loop.decide_one(Request(Readings(values | signals, vector)))
            action = self._numbers[loop.outcomes.pending[decision.id].action]
            reward, state, drawn = step(
                *world, readings.of_outcome, offset, state, action, len(self._numbers)
            )
            inputs = [plain_number(drawn)] if len(readings.of_outcome) else outside[n_signals:]
            values, vector = self._states[state]
            loop.outcomes.observe(
                [
                    Report(
                        decision.id,
                        reward,
                        Readings(values | dict(zip(system.inputs, inputs, strict=True)), vector),
                    )
                ]
            )
        self.seconds += time.thread_time() - began


@kernel
def _step(
    sampler: Sampler,
    ledger: Ledger,
    block: Block,
    inputs: Floats,
    offset: int,
    state: int,
    action: int,
    n_actions: int,
) -> tuple[float, int, float]:
    """The reward, the next state, and the input if it is drawn at each step."""
    reward, after = take_step(sampler, ledger, block, offset, state, action, n_actions)
    if not len(inputs):
        return reward, after, 0.0
    table = block.table_of_step[offset]
    outcome = sampler.pick(
        block.tables, table, state * n_actions + action, block.first_step + offset
    )
    return reward, after, inputs[table, outcome]
