"""A path whose model at each step is a weighted sum of a few fixed tables."""

from collections.abc import Callable

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.envs.path import BLOCK_ENTRIES, Path
from driftrl.envs.tables import Block, tables_on
from driftrl.jit.compile import kernel


class BlendPath(Path):
    """`tables_at(steps)` gives the rows [n, N] and the mean rewards [n, P] of those steps."""

    def __init__(
        self,
        successors: Ints,
        n_actions: int,
        tables_at: Callable[[Ints], tuple[Floats, Floats]],
        horizon: int,
    ) -> None:
        block_steps = BLOCK_ENTRIES // (successors.size + len(successors))
        super().__init__(
            len(successors) // n_actions, n_actions, successors.size, horizon, block_steps
        )
        self._successors, self._tables_at = successors, tables_at

    def _make_block(self, first: int, last: int) -> Block:
        rows, rewards = self._tables_at(np.maximum(np.arange(first - 1, last), 0))
        tables = tables_on(self._successors, rows, rewards)
        return Block(tables, np.arange(1, last - first + 1), first, 0)


def blend(terms: Floats, first_term: Ints, *weights: Floats) -> Floats:
    """Row t is Σ_j weights[j][t] · terms[first_term[t] + j]."""
    blended = np.zeros((len(first_term), terms.shape[1]))
    _accumulate(terms, first_term, np.array(weights), blended)
    return blended


@kernel
def _accumulate(terms: Floats, first_term: Ints, weights: Floats, blended: Floats) -> None:
    # Not a matrix product, whose rounding could depend on the block size and on BLAS threads.
    for step in range(len(blended)):
        row = blended[step]
        for offset in range(len(weights)):
            term, weight = terms[first_term[step] + offset], weights[offset, step]
            for entry in range(len(row)):
                row[entry] += weight * term[entry]
