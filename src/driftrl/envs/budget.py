"""A path's variation budget. It is apart from the kernels that measure it, to import quickly."""

from typing import NamedTuple


class Variation(NamedTuple):
    reward: float
    transition: float
    changes: int
