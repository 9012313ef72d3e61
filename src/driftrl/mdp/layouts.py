"""The dense and sparse layouts in which users hold transition probabilities."""

from typing import Any

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import InputError
from driftrl.core.limits import check_sizes
from driftrl.mdp.checks import numbers


def nonzero_transitions(transitions: Any) -> tuple[tuple[int, int], Ints, Ints, Floats]:
    """(S, A), then the pair, next state and probability of every non-zero entry."""
    if isinstance(transitions, list | tuple) and any(map(_is_sparse, transitions)):
        return _from_matrix_per_action(transitions)
    if _is_sparse(transitions):
        return _from_sparse(transitions)
    if hasattr(transitions, "shape"):
        _sizes(transitions.shape)
    dense = numbers("transitions", transitions)
    sizes = _sizes(dense.shape)
    rows = dense.reshape(-1, sizes[0])
    pair, next_state = np.nonzero(rows)
    return sizes, pair, next_state, rows[pair, next_state]


def _is_sparse(value: Any) -> bool:
    return hasattr(value, "tocoo")


def _sizes(shape: tuple[int, ...]) -> tuple[int, int]:
    if len(shape) != 3 or shape[0] != shape[2]:
        is_action_first = len(shape) == 3 and shape[1] == shape[2]
        hint = "; if actions come first, use .transpose(1, 0, 2)" if is_action_first else ""
        raise InputError(f"transitions must have shape [S, A, S], not {shape}{hint}")
    check_sizes(shape[0], shape[1])
    return shape[0], shape[1]


def _from_sparse(matrix: Any) -> tuple[tuple[int, int], Ints, Ints, Floats]:
    shape = matrix.shape
    if len(shape) == 2:
        if not shape[1] or shape[0] % shape[1]:
            raise InputError(f"sparse transitions must have shape [S·A, S], not {shape}")
        shape = (shape[1], shape[0] // shape[1], shape[1])
    n_states, n_actions = _sizes(shape)
    entries = matrix.tocoo()
    *row, next_state = (axis.astype(np.int64) for axis in entries.coords)
    pair = row[0] if len(row) == 1 else row[0] * n_actions + row[1]
    return (n_states, n_actions), pair, next_state, numbers("transitions", entries.data)


def _from_matrix_per_action(matrices: Any) -> tuple[tuple[int, int], Ints, Ints, Floats]:
    n_states, n_actions = np.shape(matrices[0])[0], len(matrices)
    check_sizes(n_states, n_actions)
    columns = []
    for action, matrix in enumerate(matrices):
        if not _is_sparse(matrix) or matrix.shape != (n_states, n_states):
            raise InputError(
                f"transitions[{action}] must be a sparse matrix of shape {(n_states, n_states)}: "
                "a list holds one per action"
            )
        _, state, next_state, probability = _from_sparse(matrix)
        columns.append((state * n_actions + action, next_state, probability))
    pair, next_state, probability = map(np.concatenate, zip(*columns, strict=True))
    return (n_states, n_actions), pair, next_state, probability
