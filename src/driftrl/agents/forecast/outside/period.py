"""Finding a cycle that nobody mentioned.

A cycle of P steps puts power at the frequencies k/P. Each candidate is scored by how far the
periodogram stands above its own local median at the first few of those.
"""

import numpy as np

from driftrl.core.arrays import Floats

_LEAST_CYCLES = 3
_HARMONICS = 6
_PADDING = 16
# Noise alone gives a power of this many medians at about one frequency in 4,000.
_NOISE = 12.0


def likely_period(series: list[Floats]) -> float | None:
    """In steps, for series at one value a step, with NaN in their gaps."""
    longest = max(map(len, series), default=0)
    usable = [each for each in series if 2 * np.isfinite(each).sum() > longest]
    if longest < 4 * _LEAST_CYCLES or not usable:
        return None
    size = _PADDING * 2 ** int(np.log2(longest))
    contrast = np.mean([_contrast(each, size) for each in usable[:8]], axis=0)
    if contrast.max() < _NOISE:
        return None
    evidence = np.log(np.maximum(1, contrast / 4))
    bins = np.arange(int(np.ceil(_LEAST_CYCLES * size / longest)), len(contrast))
    scores = np.zeros(len(bins))
    for harmonic in range(1, _HARMONICS + 1):
        inside = bins[bins * harmonic < len(contrast)]
        # Later harmonics count for less, or a multiple of the period would score as well.
        scores[: len(inside)] += evidence[inside * harmonic] / np.sqrt(harmonic)
    return _rounded(size / bins[scores.argmax()], longest) if scores.any() else None


def _contrast(values: Floats, size: int) -> Floats:
    known = np.flatnonzero(np.isfinite(values))
    filled = np.interp(np.arange(len(values)), known, values[known])
    # Differences remove trends, and most of the slope of a wandering series' spectrum.
    power = np.abs(np.fft.rfft(np.diff(filled) * np.hanning(len(filled) - 1) ** 0.5, size)) ** 2
    width, edges = size / len(values), [0]
    while edges[-1] < len(power):
        edges.append(int(max(edges[-1] + 8 * width, edges[-1] * 1.5)))
    edges[-1] = len(power)
    medians = [np.median(power[low:high]) for low, high in zip(edges, edges[1:], strict=False)]
    middles = np.convolve(edges, [0.5, 0.5], "valid")
    floor = 1e-9 * power.max() + 1e-300
    return power / (np.interp(np.arange(len(power)), middles, medians) + floor)


def _rounded(period: float, length: int) -> float:
    """The roundest whole number that the data cannot tell from `period`, as calendars are round."""
    doubt = 0.1 * period**2 / length
    near = np.arange(max(2, np.ceil(period - doubt)), np.floor(period + doubt) + 1)
    if not len(near):
        return period
    divisors = (near[:, None] % np.arange(1, 61) == 0).sum(axis=1)
    return float(near[np.argmax(divisors - np.abs(near - period) / doubt)])
