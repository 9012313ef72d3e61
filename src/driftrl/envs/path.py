"""One realisation of an environment: the model of every step, for one seed and horizon."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.limits import check_limit, whole_number
from driftrl.envs.budget import Variation
from driftrl.envs.tables import Block, Tables, model_in
from driftrl.envs.variation import Changes, changes_in
from driftrl.mdp.diameter import MAX_DIAMETER_STATES, diameter_of_rows
from driftrl.mdp.model import MDP

DIAMETER_SAMPLES = 64
# Small enough to stay in cache while every agent and the oracle pass over it.
BLOCK_ENTRIES = 2**19
_MOST_BLOCK_STEPS = 2**16
# The oracle holds an action for every step and state of a block.
_MOST_BLOCK_DECISIONS = 2**23
_MOST_CHANGES_KEPT = 2**19


class Path(ABC):
    """Blocks of steps, which can be asked for in any order, and facts measured on them."""

    def __init__(
        self, n_states: int, n_actions: int, n_outcomes: int, horizon: int, block_steps: int
    ) -> None:
        self.n_outcomes = n_outcomes
        self.n_states, self.n_actions, self.horizon = n_states, n_actions, horizon
        most = min(_MOST_BLOCK_STEPS, _MOST_BLOCK_DECISIONS // n_states)
        self.block_steps = max(1, min(block_steps, most))
        self._kept_changes: list[Changes] | None = None

    @abstractmethod
    def _make_block(self, first: int, last: int) -> Block:
        """Steps first..last-1, where `first` is a multiple of `block_steps`."""

    @property
    def n_blocks(self) -> int:
        return -(-self.horizon // self.block_steps)

    def block(self, index: int) -> Block:
        first = index * self.block_steps
        return self._make_block(first, min(first + self.block_steps, self.horizon))

    def blocks(self) -> Iterator[Block]:
        return map(self.block, range(self.n_blocks))

    def model(self, step: int) -> MDP:
        """The model in force at `step`, counted from 0."""
        step = whole_number("step", step, 0, self.horizon - 1)
        index, offset = divmod(step, self.block_steps)
        block = self.block(index)
        return model_in(block.tables, block.table_of_step[offset], self.n_actions)

    @cached_property
    def variation(self) -> Variation:
        reward, transition, count = 0.0, 0.0, 0
        for changes in self._changes():
            # Adding in step order makes the totals independent of the block size.
            reward = float(np.cumsum(np.append(reward, changes.reward))[-1])
            transition = float(np.cumsum(np.append(transition, changes.transition))[-1])
            count += len(changes.steps)
        return Variation(reward, transition, count)

    def change_steps(self) -> Ints:
        return np.concatenate([changes.steps for changes in self._changes()])

    def phase_variations(self, first_steps: Ints) -> Floats:
        """V_r and V_p inside each phase, as two columns. A change between phases is in neither."""
        totals = np.zeros((len(first_steps), 2))
        for changes in self._changes():
            phase = np.searchsorted(first_steps, changes.steps, side="right") - 1
            inside = first_steps[phase] != changes.steps
            np.add.at(totals[:, 0], phase[inside], changes.reward[inside])
            np.add.at(totals[:, 1], phase[inside], changes.transition[inside])
        return totals

    @cached_property
    def diameter(self) -> float:
        """The largest finite diameter among evenly spaced models, or S if none is finite."""
        way_out = "give diameter= to the agents that need one (see driftrl list)"
        check_limit(
            "for a diameter, the number of states", self.n_states, MAX_DIAMETER_STATES, way_out
        )
        diameters = [
            diameter_of_rows(
                self.n_states,
                self.n_actions,
                tables.starts[tables.layout(table)],
                tables.next_state[tables.layout(table)],
                tables.probability[table],
            )
            for tables, table in self._spaced_models()
        ]
        return max(filter(np.isfinite, diameters), default=float(self.n_states))

    def average_model(self) -> MDP:
        """The model whose rows and rewards are the averages over all steps."""
        transitions, mass = np.empty(0, np.int64), np.empty(0)
        rewards = np.zeros(self.n_states * self.n_actions)
        for tables, table_of_step, _, _ in self.blocks():
            share = np.bincount(table_of_step, minlength=len(tables.probability)) / self.horizon
            rewards += share @ tables.mean_reward
            pooled = share[:, None] * tables.probability
            if len(tables.starts) == 1:
                pooled = pooled.sum(axis=0, keepdims=True)
            keys, weights = [transitions], [mass]
            for starts, next_state, row in zip(
                tables.starts, tables.next_state, pooled, strict=True
            ):
                pair = np.repeat(np.arange(len(rewards)), np.diff(starts))
                keys.append(pair * self.n_states + next_state[: len(pair)])
                weights.append(row[: len(pair)])
            transitions, position = np.unique(np.concatenate(keys), return_inverse=True)
            mass = np.bincount(position, np.concatenate(weights)).astype(np.float64)
        pair, next_state = np.divmod(transitions, self.n_states)
        return MDP.from_outcomes(
            *np.divmod(pair, self.n_actions),
            next_state,
            mass,
            rewards[pair],
            n_states=self.n_states,
            n_actions=self.n_actions,
        )

    def _spaced_models(self) -> Iterator[tuple[Tables, int]]:
        indices, offsets = np.divmod(evenly_spaced(self.horizon), self.block_steps)
        for index in np.unique(indices):
            block = self.block(int(index))
            for table in block.table_of_step[offsets[indices == index]]:
                yield block.tables, table

    def _changes_in(self, index: int) -> Changes:
        return changes_in(self.block(index), self.n_states)

    def _changes(self) -> Iterator[Changes]:
        if self._kept_changes is not None:
            yield from self._kept_changes
            return
        kept, count = [], 0
        for changes in map(self._changes_in, range(self.n_blocks)):
            count += len(changes.steps)
            if count <= _MOST_CHANGES_KEPT:
                kept.append(changes)
            yield changes
        if count <= _MOST_CHANGES_KEPT:
            self._kept_changes = kept


def evenly_spaced(count: int) -> Ints:
    return np.unique(np.linspace(0, count - 1, DIAMETER_SAMPLES).round().astype(np.int64))
