"""Arrays that grow with the pairs tried."""

import numpy as np

from driftrl.agents.adaptive.tuning import STORE_GROWTH
from driftrl.core.arrays import Records


def holding(store: Records, needed: int) -> Records:
    """`store` if it has `needed` rows, or else a longer copy."""
    if needed <= len(store):
        return store
    longer = np.zeros((int(needed * STORE_GROWTH), *store.shape[1:]), store.dtype)
    longer[: len(store)] = store
    return longer
