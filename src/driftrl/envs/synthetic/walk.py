"""A path on which rewards and transitions take a random walk.

Each step every reward moves by U[−reward_step, reward_step], clipped to [0, 1], and every row
moves mass U[0, transition_step/2], or as much as is there, from one random successor to another.
"""

import math
from collections.abc import Callable

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.envs.path import BLOCK_ENTRIES, Path
from driftrl.envs.tables import Block, tables_on
from driftrl.envs.variation import Changes
from driftrl.jit.compile import kernel
from driftrl.jit.indexing import unsigned
from driftrl.jit.random import bits_at

# Steps, to the reward_step and transition_step that lead into each.
Pace = Callable[[Ints], tuple[Floats, Floats]]

_CHECKPOINT_ENTRIES = 2**18
_LEVELS, _LOW_HALF = 2**16, 2**32 - 1


class WalkPath(Path):
    """A block is regenerated from a checkpoint, so memory does not follow the horizon.

    On long paths only every `stride`-th checkpoint is kept, with those of the current stride.
    """

    def __init__(
        self,
        successors: Ints,
        rows: Floats,
        rewards: Floats,
        n_actions: int,
        pace: Pace,
        key: np.uint64,
        horizon: int,
    ) -> None:
        entries = rows.size + rewards.size
        block_steps = max(16, BLOCK_ENTRIES // entries)
        super().__init__(len(rewards) // n_actions, n_actions, rows.size, horizon, block_steps)
        self._successors, self._pace, self._key = successors, pace, key
        all_fit = self.n_blocks * entries <= _CHECKPOINT_ENTRIES
        self._stride = 1 if all_fit else math.isqrt(self.n_blocks)
        self._lasting = {0: (rows.ravel(), rewards)}
        self._recent: dict[int, tuple[Floats, Floats]] = {}

    def _make_block(self, first: int, last: int) -> Block:
        probability, mean_reward, _ = self._walk(first // self.block_steps, last - first + 1)
        tables = tables_on(self._successors, probability, mean_reward)
        return Block(tables, np.arange(1, last - first + 1), first, 0)

    def _changes_in(self, index: int) -> Changes:
        reward, transition = self._walk(index, 1)[2]
        moved = np.flatnonzero(reward + transition)
        return Changes(index * self.block_steps + moved, reward[moved], transition[moved])

    def _walk(self, index: int, n_tables: int) -> tuple[Floats, Floats, Floats]:
        """The checkpoint before block `index` as table 0, then a table for each of its steps.

        A single table is instead changed in place, and the size of each change is measured.
        """
        known = index
        while known not in self._lasting and known not in self._recent:
            known -= 1
        for earlier in range(known, index):
            self._walk(earlier, 1)
        rows, rewards = self._lasting.get(index) or self._recent[index]
        probability = np.empty((n_tables, len(rows)))
        mean_reward = np.empty((n_tables, len(rewards)))
        probability[0], mean_reward[0] = rows, rewards
        first = index * self.block_steps
        steps = np.arange(first, min(first + self.block_steps, self.horizon))
        sizes = np.empty((2, len(steps)))
        _take_steps(probability, mean_reward, *self._pace(steps), self._key, first, sizes)
        self._keep(index + 1, (probability[-1].copy(), mean_reward[-1].copy()))
        return probability, mean_reward, sizes

    def _keep(self, index: int, checkpoint: tuple[Floats, Floats]) -> None:
        if index % self._stride == 0:
            self._lasting[index] = checkpoint
            return
        if self._recent and next(iter(self._recent)) // self._stride != index // self._stride:
            self._recent.clear()
        self._recent[index] = checkpoint


@kernel
def _take_steps(
    probability: Floats,
    mean_reward: Floats,
    reward_step: Floats,
    transition_step: Floats,
    key: np.uint64,
    first_step: int,
    sizes: Floats,
) -> None:
    n_pairs, in_place = mean_reward.shape[1], len(mean_reward) == 1
    width = probability.shape[1] // n_pairs
    for offset in range(len(reward_step)):
        step = first_step + offset
        # Step 0 shows the model as it was drawn.
        reward_unit = 2 * reward_step[offset] / _LEVELS if step > 0 else 0.0
        mass_unit = transition_step[offset] / 2 / _LEVELS if step > 0 and width > 1 else 0.0
        before, after = (0, 0) if in_place else (offset, offset + 1)
        old_rewards, rewards = mean_reward[before], mean_reward[after]
        old_rows, rows = probability[before], probability[after]
        for entry in range(0 if in_place else len(rows)):
            rows[entry] = old_rows[entry]
        largest_move = largest_mass = 0.0
        for pair in range(n_pairs):
            # Drawing is most of the cost, so one draw is cut up: 16 bits for each size, and 32
            # for the two successors.
            bits = np.int64(bits_at(key, step * n_pairs + pair))
            old = old_rewards[pair]
            new = rewards[pair] = min(1.0, max(0.0, old + reward_unit * ((bits >> 48) + 0.5)))
            picks = (bits & _LOW_HALF) * width
            giver = picks >> 32
            taker = giver + 1 + ((picks & _LOW_HALF) * (width - 1) >> 32)
            source = unsigned(pair * width + giver)
            target = unsigned(pair * width + (taker - width if taker >= width else taker))
            mass = min(mass_unit * ((bits >> 32) & (_LEVELS - 1)), old_rows[source])
            rows[source] = old_rows[source] - mass
            rows[target] = old_rows[target] + mass
            if in_place:
                largest_move = max(largest_move, abs(new - old))
                largest_mass = max(largest_mass, mass)
        sizes[0, offset], sizes[1, offset] = largest_move, 2 * largest_mass
