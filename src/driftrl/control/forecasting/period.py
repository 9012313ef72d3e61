"""Finding a cycle that nobody mentioned.

A cycle of P steps puts power at the frequencies k/P. Each candidate is scored by how far the
periodogram stands above its own local median at the first few of those.
"""

from itertools import pairwise

import numpy as np

from driftrl.control.constants import PRIOR_ROWS, ROUNDING, SIGMAS, TINY
from driftrl.core.arrays import Floats

_LEAST_TURNS, _HARMONICS, _PADDING = 2.5, 6, 16
# The log-likelihood that a cycle must gain, beyond what noise gains at its best frequency.
EVIDENCE = SIGMAS**2 / 2
_SHARPNESS = 0.1  # of a peak, as a share of the distance between independent frequencies
_ROUND = np.arange(1, 61)  # a number is as round as it has divisors among these


def likely_period(series: list[Floats]) -> float | None:
    """Its length in steps. Series have a value a step, or NaN."""
    longest = max(map(len, series), default=0)
    usable = [each for each in series if 3 * np.isfinite(each).sum() > longest]
    if longest < 2 * PRIOR_ROWS or not usable:
        return None
    size = _PADDING * 2 ** int(np.log2(longest))
    contrast = np.maximum(1, np.mean([_contrast(each, size) for each in usable], axis=0))
    gain = np.pad(len(usable) * (contrast - 1 - np.log(contrast)), (0, _HARMONICS * len(contrast)))
    bins = np.arange(int(np.ceil(_LEAST_TURNS * size / longest)), len(contrast))
    # Later harmonics count for less, or a multiple of the period would score as well.
    scores = sum(np.log1p(gain[bins * k] / EVIDENCE) / np.sqrt(k) for k in range(1, _HARMONICS + 1))
    best, needed = bins[np.argmax(scores)], np.log(longest) + EVIDENCE
    if gain[best * np.arange(1, _HARMONICS + 1)].sum() < needed:
        return None
    # Two peaks a day look like half a day, but for the power at the whole day's odd harmonics.
    is_half = best // 2 >= bins[0] and gain[best // 2] + gain[3 * best // 2] > needed
    return _rounded((1 + is_half) * size / best, longest)


def _contrast(values: Floats, size: int) -> Floats:
    """The periodogram, in units of what noise alone would give at each frequency."""
    known = np.flatnonzero(np.isfinite(values))
    filled = np.interp(np.arange(len(values)), known, values[known] - values[known].mean())
    # Taking out persistence flattens the spectrum, so that wide bands can tell its level.
    persistence = filled[1:] @ filled[:-1] / (filled @ filled + TINY)
    power = np.abs(np.fft.rfft(filled[1:] - persistence * filled[:-1], size)) ** 2
    edges = [0, int(2 * PRIOR_ROWS * size / len(values))]
    while 2 * edges[-1] < len(power):
        edges.append(2 * edges[-1])
    edges[-1] = len(power)
    levels = [np.median(power[low:high]) / np.log(2) for low, high in pairwise(edges)]
    level = np.interp(np.arange(len(power)), np.convolve(edges, [0.5, 0.5], "valid"), levels)
    return power / (level + ROUNDING * power.max() + TINY)


def _rounded(period: float, length: int) -> float:
    """The roundest whole number that the data cannot tell from `period`, as calendars are round."""
    doubt = _SHARPNESS * period**2 / length
    near = np.arange(max(2, np.ceil(period - doubt)), np.floor(period + doubt) + 1)
    if not len(near):
        return float(period)
    divisors = (near[:, None] % _ROUND == 0).sum(axis=1)
    return float(near[np.argmax(divisors - np.abs(near - period) / doubt)])
