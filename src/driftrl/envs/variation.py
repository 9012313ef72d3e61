"""How much a path changes.

V_r = Σ_t max_{s,a} |r_t(s,a) − r_{t−1}(s,a)|,
V_p = Σ_t max_{s,a} ‖p_t(·|s,a) − p_{t−1}(·|s,a)‖₁.
A change is a step at which either term is positive.
"""

from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.envs.tables import Block, Tables
from driftrl.jit.compile import compiled, kernel
from driftrl.jit.indexing import span

_ROUNDING = 1e-15


class Changes(NamedTuple):
    """The steps whose model differs from the step before, and by how much."""

    steps: Ints
    reward: Floats
    transition: Floats


def changes_in(block: Block, n_states: int) -> Changes:
    length = len(block.table_of_step)
    found = Changes(np.empty(length, np.int64), np.empty(length), np.empty(length))
    count = _find_changes(block, _compares_entrywise(block.tables), np.zeros(n_states), found)
    return Changes._make(column[:count].copy() for column in found)


def _compares_entrywise(tables: Tables) -> bool:
    """Whether entry i means the same transition in every table, and no other entry does."""
    # Only outcomes that carry their own rewards have a reason to repeat a next state.
    return len(tables.starts) == 1 and len(tables.outcome_reward) == 0


@kernel
def _find_changes(block: Block, entrywise: bool, shift: Floats, found: Changes) -> int:
    tables, before, count = block.tables, block.table_before, 0
    for offset, table in enumerate(block.table_of_step):
        if table == before:
            continue
        reward = 0.0
        old, new = tables.mean_reward[before], tables.mean_reward[table]
        for pair in range(len(new)):
            reward = max(reward, abs(new[pair] - old[pair]))
        if entrywise:
            transition = _largest_entrywise_shift(tables, before, table)
        else:
            transition = _largest_shift(tables, before, table, shift)
        if transition < _ROUNDING:
            transition = 0.0
        if reward > 0 or transition > 0:
            found.steps[count] = block.first_step + offset
            found.reward[count] = reward
            found.transition[count] = transition
            count += 1
        before = table
    return count


@compiled
def _largest_entrywise_shift(tables: Tables, before: int, after: int) -> float:
    starts, old, new = tables.starts[0], tables.probability[before], tables.probability[after]
    largest = 0.0
    for pair in range(len(starts) - 1):
        distance = 0.0
        for entry in span(starts[pair], starts[pair + 1]):
            distance += abs(new[entry] - old[entry])
        largest = max(largest, distance)
    return largest


@compiled
def _largest_shift(tables: Tables, before: int, after: int, shift: Floats) -> float:
    """`shift` is scratch space, one zero per state, and is left as it was found."""
    largest = 0.0
    for pair in range(tables.mean_reward.shape[1]):
        for table, sign in ((before, -1.0), (after, 1.0)):
            layout = tables.layout(table)
            for entry in range(tables.starts[layout, pair], tables.starts[layout, pair + 1]):
                shift[tables.next_state[layout, entry]] += sign * tables.probability[table, entry]
        distance = 0.0
        for layout in (tables.layout(before), tables.layout(after)):
            for entry in range(tables.starts[layout, pair], tables.starts[layout, pair + 1]):
                distance += abs(shift[tables.next_state[layout, entry]])
                shift[tables.next_state[layout, entry]] = 0.0
        largest = max(largest, distance)
    return largest
