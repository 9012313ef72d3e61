"""From a forecast's paths to what the dynamics are given."""

import numpy as np

from driftrl.control.constants import TINY
from driftrl.core.arrays import Floats

SCENARIOS = 8  # that stand for all paths, at the steps after the present one


def with_settings(paths: Floats, settings: Floats) -> Floats:
    """Paths [steps, drivers, n] with the settings as further rows."""
    rows = np.broadcast_to(settings[:, None], (len(paths), len(settings), paths.shape[2]))
    return np.concatenate([paths, rows], axis=1)


def fewer(paths: Floats, count: int) -> Floats:
    """As [steps, count, numbers]: the mean of each equally likely slice of each number, stretched
    to keep its variance, and paired as the first paths pair them."""
    ordered = np.sort(paths, axis=2)
    means = ordered.reshape(*paths.shape[:2], count, paths.shape[2] // count).mean(axis=3)
    centre = means.mean(axis=2, keepdims=True)
    stretch = paths.std(axis=2, keepdims=True) / (means.std(axis=2, keepdims=True) + TINY)
    means = np.clip(centre + stretch * (means - centre), ordered[:, :, :1], ordered[:, :, -1:])
    ranks = paths[:, :, :count].argsort(axis=2).argsort(axis=2)
    return np.ascontiguousarray(np.take_along_axis(means, ranks, axis=2).swapaxes(1, 2))


def scale_of(paths: Floats, n_seen: int) -> float:
    """How large the inputs are, or else the other drivers. An open range is sized by it."""
    sizes = np.abs(paths).mean(axis=(0, 2))
    return float(sizes[n_seen:].max(initial=0) or sizes.max(initial=0))
