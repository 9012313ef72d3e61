"""A large Markov chain, solved by sparse linear algebra. It has the methods of `DenseChain`.

With L = I − P, the recurrent states satisfy g + L·h = r. Fixing h = 0 at one root per class frees
that root's column to carry the class's gain, which gives one regular system for all classes.
The transient states follow from a second system.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import ConvergenceError
from driftrl.mdp.rows import Rows, policy_rows, source_states

_MAX_KRYLOV_STEPS = 1000
_MAX_DIRECT_WORK = 1e12
_MAX_REFINEMENTS = 8


class SparseChain:
    def __init__(self, rows: Rows, policy: Ints, stop: Floats) -> None:
        chain, size = policy_rows(rows, policy), rows.n_states
        source = source_states(chain)
        moves = (source != chain.next_state) & (chain.probability > 0)
        self._source, self._target = source[moves], chain.next_state[moves]
        self._chance, self._stop = chain.probability[moves], stop
        graph = sparse.csr_array((self._chance, (self._source, self._target)), (size, size))
        laplacian = (sparse.diags_array(graph.sum(axis=1) + stop) - graph).tocsr()

        count, label = csgraph.connected_components(graph, connection="strong")
        is_open = np.zeros(count, np.bool_)
        is_open[label[self._source][label[self._source] != label[self._target]]] = True
        is_open[label[stop > 0]] = True
        self._transient = np.flatnonzero(is_open[label])
        self._recurrent = np.flatnonzero(~is_open[label])
        self._passage = _System(laplacian[self._transient][:, self._transient])

        _, roots, member = np.unique(label[self._recurrent], return_index=True, return_inverse=True)
        self._root = roots[member]
        position = np.arange(len(member))
        self._is_free = (self._root != position).astype(np.float64)
        block = laplacian[self._recurrent][:, self._recurrent]
        border = sparse.csr_array((np.ones(len(member)), (position, self._root)), block.shape)
        self._classes = _System(block.multiply(self._is_free).tocsr(), border)

    def average(self, rewards: Floats) -> Floats:
        values = np.zeros(len(rewards))
        if not len(self._recurrent):
            return values
        gains = self._classes.solve(rewards[self._recurrent])[self._root]
        values[:] = gains[0]
        values[self._recurrent] = gains
        for _ in range(_MAX_REFINEMENTS):
            if self._correct_transient(values, 0.0) <= 1e-14 * np.abs(gains).max():
                return values
        raise ConvergenceError("some transient states are left too slowly for double precision")

    def total(self, rewards: Floats) -> Floats:
        values = np.zeros(len(rewards))
        values[self._recurrent] = self._classes.solve(rewards[self._recurrent]) * self._is_free
        self._correct_transient(values, rewards)
        return values

    def _correct_transient(self, values: Floats, rewards: Floats | float) -> float:
        terms = self._chance * (values[self._target] - values[self._source])
        residual = rewards + np.bincount(self._source, terms, len(values)) - self._stop * values
        correction = self._passage.solve(residual[self._transient])
        values[self._transient] += correction
        return float(np.abs(correction).max(initial=0))


class _System:
    """LU where the factors stay sparse (rings, grids, trees), else BiCGSTAB (random graphs)."""

    def __init__(self, links: Any, border: Any = None) -> None:
        self._matrix = links if border is None else links + border
        self._factors: Any = None
        size = links.shape[0]
        self._work = _envelope_work(links) if links.nnz > 2 * size else 0.0
        # A square grid's envelope takes about size² operations, and its LU is still cheap.
        self._is_iterative = self._work > 8.0 * size**2

    def solve(self, right: Floats) -> Floats:
        scale = np.abs(right).max(initial=0)
        if scale == 0:
            return np.zeros(len(right))
        if self._is_iterative:
            jacobi = sparse.diags_array(1 / self._matrix.diagonal())
            # SciPy's test for breakdown is absolute, hence the scaling.
            solution, failed = linalg.bicgstab(
                self._matrix, right / scale, rtol=1e-10, maxiter=_MAX_KRYLOV_STEPS, M=jacobi
            )
            if failed:  # A sparse right side breaks BiCGSTAB down; GCROT is slower but safe.
                solution, failed = linalg.gcrotmk(
                    self._matrix, right / scale, rtol=1e-6, maxiter=30, M=jacobi
                )
            if not failed:
                return np.asarray(solution * scale, np.float64)
            if self._work > _MAX_DIRECT_WORK:
                raise ConvergenceError("the model mixes slowly and is too tangled to factorise")
            self._is_iterative = False
        if self._factors is None:
            try:
                self._factors = linalg.splu(self._matrix.tocsc())
            except RuntimeError:
                raise ConvergenceError("a policy's chain is singular in double precision") from None
        return np.asarray(self._factors.solve(right), np.float64)


def _envelope_work(links: Any) -> float:
    """Operations for a banded elimination in Cuthill-McKee order: an estimate of LU's cost."""
    pattern = (abs(links) + abs(links.T) + sparse.eye_array(links.shape[0])).tocsr()
    rank = np.argsort(csgraph.reverse_cuthill_mckee(pattern, symmetric_mode=True))
    width = rank - np.minimum.reduceat(rank[pattern.indices], pattern.indptr[:-1])
    return float(np.square(width, dtype=np.float64).sum())
