"""The regular grid that a trace's times lie on, or near."""

import numpy as np

from driftrl.core.arrays import Floats
from driftrl.io.times import DAY

_ROUND_INTERVALS = np.array(
    [1 / rate for rate in range(2, 1001) if 1000 % rate == 0]
    + [seconds for seconds in range(1, DAY) if DAY % seconds == 0]
    + [days * DAY for days in range(1, 8)]
)


def fit_grid(seconds: Floats) -> tuple[float, Floats]:
    """The interval, and each time's position in intervals. Needs two distinct times."""
    elapsed = np.round(seconds - seconds.min(), 6)
    distinct = np.unique(elapsed)
    interval = _interval(distinct)
    # The grid passes through the mean phase, so that a late first sample does not displace it.
    phase = np.angle(np.exp(2j * np.pi * distinct / interval).sum()) / (2 * np.pi)
    position: Floats = elapsed / interval - phase
    return interval, position - np.round(position.min())


def _interval(distinct: Floats) -> float:
    gaps = np.diff(distinct)
    usual = np.quantile(gaps, 0.5, method="lower")
    # Where many samples are absent the median is a multiple of the interval.
    short = np.quantile(gaps, 0.2, method="lower")
    if np.allclose(gaps / short, np.round(gaps / short), rtol=0, atol=0.01):
        usual = short
    usual = gaps[np.round(gaps / usual) == 1].mean()
    counts = np.concatenate([[0], np.cumsum(np.round(gaps / usual))])
    interval = distinct[-1] / counts[-1]
    jitter = np.ptp(distinct - counts * interval)
    nearest = _ROUND_INTERVALS[np.abs(_ROUND_INTERVALS - interval).argmin()]
    is_round = abs(nearest - interval) * counts[-1] <= 2 * jitter + 1e-6
    return float(nearest if is_round else interval)
