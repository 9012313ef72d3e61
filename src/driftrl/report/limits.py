"""Vertical limits that follow the means, so that one noisy band cannot flatten the other lines."""

from collections.abc import Sequence
from statistics import median_low
from typing import TYPE_CHECKING

import numpy as np

from driftrl.core.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ROOM_FOR_BANDS, _PADDING = 0.25, 0.04


def fit_to_means(axes: "Axes", lines: Sequence[tuple[Floats, Floats]]) -> None:
    """Each line is its means and margins. A band far wider than the usual one runs off the axes."""
    scale = axes.yaxis.get_transform()
    placed = []
    for mean, margin in lines:
        mean, margin = mean[np.isfinite(mean)], np.nan_to_num(margin)[np.isfinite(mean)]
        # On a log scale, a band that reaches zero has no lower end.
        bottom = (
            np.maximum(mean - margin, mean / 10) if axes.get_yscale() == "log" else mean - margin
        )
        if len(mean):
            placed.append([scale.transform(each) for each in (bottom, mean, mean + margin)])
    if not placed:
        return
    bottoms, means, tops = (np.concatenate(each) for each in zip(*placed, strict=True))
    usual = median_low(np.max(top - bottom) / 2 for bottom, _, top in placed)
    room = max(_ROOM_FOR_BANDS * np.ptp(means), 1.5 * usual)
    low, high = max(bottoms.min(), means.min() - room), min(tops.max(), means.max() + room)
    if high - low > 1e-9 * abs(high):
        padding = _PADDING * (high - low)
        axes.set_ylim(*scale.inverted().transform([low - padding, high + padding]))
