"""Gains that rounding hides from the improvement step.

An attempt that succeeds once in 10^20 adds nothing visible to a state's gain, yet if it can be
repeated for ever it is sure to succeed. So where a rise in gain fades into a tie, the states
behind it are sent towards it by a graph search, and that policy is evaluated on trial.
"""

from typing import Any

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import compiled, compiled_apart, kernel
from driftrl.mdp.evaluation import make_chain
from driftrl.mdp.improvement import GAIN_TIE
from driftrl.mdp.rows import Rows, chosen_pairs, outcome_pairs, source_states

_FAINT = 1e-9
_WORTHWHILE = 1e-10


@compiled
def _is_faint(probability: Any, rise: Any) -> Any:
    return (rise > GAIN_TIE) & (probability > 0) & (probability * rise < _FAINT)


@compiled_apart
def may_hide_gain(rows: Rows, gain: Floats) -> bool:
    for state in range(rows.n_states):
        first = state * rows.n_actions
        for entry in range(rows.starts[first], rows.starts[first + rows.n_actions]):
            if _is_faint(rows.probability[entry], gain[rows.next_state[entry]] - gain[state]):
                return True
    return False


_may_hide_gain = kernel(may_hide_gain)


def improved_by_retrying(rows: Rows, rewards: Floats, policy: Ints, gain: Floats) -> Ints | None:
    """A policy with a visibly higher gain than `policy`, or None if the trial finds none."""
    if not _may_hide_gain(rows, gain):
        return None
    trial = _route_to_faint_rises(rows, policy, gain)
    if (trial == policy).all():
        return None
    chain = make_chain(rows, trial, np.zeros(rows.n_states))
    rises = chain.average(rewards[chosen_pairs(rows, trial)]) > gain + _WORTHWHILE
    better = np.where(rises, trial, policy)
    return better if (better != policy).any() else None


def _route_to_faint_rises(rows: Rows, policy: Ints, gain: Floats) -> Ints:
    from scipy import sparse
    from scipy.sparse import csgraph

    source, target, size = source_states(rows), rows.next_state, rows.n_states
    pair = outcome_pairs(rows)
    rise, possible = gain[target] - gain[source], rows.probability > 0
    is_current = pair % rows.n_actions == policy[source]
    is_risky = np.bincount(pair, possible & (rise < -GAIN_TIE))[pair] > 0
    goals = np.unique(source[is_current & _is_faint(rows.probability, rise)])
    moves = np.flatnonzero(possible & (source != target) & (is_current | ~is_risky))
    # The shortest route is the likeliest, among those that change the fewest actions.
    length = 1 - np.log(rows.probability[moves]) + 1e6 * ~is_current[moves]
    order = np.argsort(length, kind="stable")
    links, shortest = np.unique((target * size + source)[moves[order]], return_index=True)
    backwards = sparse.csr_array((length[order[shortest]], np.divmod(links, size)), (size, size))
    onward = csgraph.dijkstra(backwards, indices=goals, min_only=True, return_predecessors=True)[1]
    moves = moves[order[shortest]]
    moves = moves[onward[source[moves]] == target[moves]]
    trial = policy.copy()
    trial[source[moves]] = pair[moves] % rows.n_actions
    return trial
