"""The actions that some policy can take for ever: those of the model's end components."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from driftrl.core.arrays import Bools, Ints
from driftrl.jit.compile import kernel
from driftrl.mdp.rows import Rows, outcome_pairs


def passing_pairs(rows: Rows) -> Bools:
    """The pairs that are in no recurrent class of any policy."""
    pair = outcome_pairs(rows)
    moves = np.flatnonzero((rows.probability > 0) & (rows.next_state != pair // rows.n_actions))
    moves = moves[np.argsort(rows.next_state[moves], kind="stable")]
    pair, target, size = pair[moves], rows.next_state[moves], rows.n_states
    source, arrivals = pair // rows.n_actions, np.searchsorted(target, np.arange(size + 1))
    is_moving = np.bincount(pair, minlength=size * rows.n_actions) > 0
    is_inside = is_moving.copy()
    table = is_inside.reshape(size, -1)
    while True:
        kept = is_inside[pair]
        graph = sparse.csr_array((np.ones(kept.sum()), (source[kept], target[kept])), (size, size))
        label = csgraph.connected_components(graph, connection="strong")[1]
        leaves = kept & (label[source] != label[target])
        if not leaves.any():
            return is_moving & ~is_inside
        is_inside[pair[leaves]] = False
        _drop_dead_ends(table, table.sum(axis=1), arrivals, pair, np.empty(size, np.int64))


@kernel
def _drop_dead_ends(is_inside: Bools, exits: Ints, arrivals: Ints, pair: Ints, stack: Ints) -> None:
    """Drop actions that may lead to a state with none left, sparing a graph search per state."""
    height = 0
    for state in range(len(exits)):
        if exits[state] == 0:
            stack[height] = state
            height += 1
    while height:
        height -= 1
        dead = stack[height]
        for arrival in range(arrivals[dead], arrivals[dead + 1]):
            state, action = divmod(pair[arrival], is_inside.shape[1])
            if is_inside[state, action]:
                is_inside[state, action] = False
                exits[state] -= 1
                if exits[state] == 0:
                    stack[height] = state
                    height += 1
