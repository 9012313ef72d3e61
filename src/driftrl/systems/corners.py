"""A point between the nodes of a grid, as a mixture of the nodes around it.

In d dimensions the mixture has at most d + 1 nodes, the corners of a simplex (Kuhn's
triangulation), and its mean is the point itself.
"""

from collections.abc import Sequence

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import compiled, kernel


def strides_of(sizes: Sequence[int] | Ints) -> Ints:
    """Nodes are numbered like the digits of a number, the last dimension changing fastest."""
    return np.cumprod([1, *sizes[::-1]], dtype=np.int64)[-2::-1].copy()


@compiled
def find_corners(position: Floats, strides: Ints, node: Ints, weight: Floats) -> int:
    """Fill `node` and `weight`, and return how many there are. `position` is used up."""
    corner = 0
    for axis in range(len(strides)):
        whole = int(position[axis])
        corner += whole * strides[axis]
        position[axis] -= whole
    count, above = 0, 1.0
    while True:
        furthest, fraction = 0, 0.0
        for axis in range(len(strides)):
            if position[axis] > fraction:
                furthest, fraction = axis, position[axis]
        if above > fraction:
            node[count], weight[count] = corner, above - fraction
            count += 1
        if fraction == 0:
            return count
        position[furthest], above = 0.0, fraction
        corner += strides[furthest]


def corners_of(positions: Floats, strides: Ints) -> tuple[Ints, Floats]:
    """Nodes and weights for each row of `positions`, padded with weights of zero."""
    whole = positions.astype(np.int64)
    width = 1 + int((positions != whole).sum(axis=1).max(initial=0))
    nodes = np.repeat((whole @ strides)[:, None], width, axis=1)
    if width == 1:
        return nodes, np.ones(nodes.shape)
    weights = np.zeros(nodes.shape)
    _fill_corners(np.array(positions, order="C"), strides, nodes, weights)
    return nodes, weights


@kernel
def _fill_corners(positions: Floats, strides: Ints, nodes: Ints, weights: Floats) -> None:
    for row in range(len(positions)):
        find_corners(positions[row], strides, nodes[row], weights[row])
