"""Finding a period in the residuals of the rewards.

The diary sums residuals into bins of three lengths, for a few groups of pairs apart, because pairs
may peak at different times. Now and then its spectrum is searched for a peak that stands clear of
both its sides, which mere drift does not give. A wrong period costs little: the race decides
whether the context is used at all.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from driftrl.agents.adaptive.tuning import (
    DIARY_SHAPE,
    DIARY_SHIFT,
    FOUND_HARMONICS,
    LONGEST_SEARCH_GAP,
    SEARCH_GROWTH,
    TINY,
)
from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import compiled, kernel
from driftrl.jit.indexing import unsigned

SCALES, GROUPS, BINS = DIARY_SHAPE
NEVER = 2**61


class Cycle(NamedTuple):
    period: float
    span: float  # the steps in which it was measured

    def is_harmonic_of(self, other: "Cycle", harmonic: int = 1) -> bool:
        """Whether the two stay within half a turn of each other over the shorter span."""
        if not (self.period and other.period):
            return False
        return abs(1 / self.period - harmonic / other.period) * min(self.span, other.span) < 1 / 2


NO_CYCLE = Cycle(0.0, 0.0)


def new_diary(is_searched: bool, prominence: float) -> Records:
    real = np.float64
    diary = records(1, due=np.int64, span=real, prominence=real, sums=(np.float32, DIARY_SHAPE))
    diary["due"], diary["prominence"] = BINS if is_searched else NEVER, prominence
    return diary


@compiled
def write(diary: Any, row: int, step: int, residual: float, reward: float) -> None:
    """An agent that follows a cycle plays each pair at its peak, where residuals no longer swing.

    So the longer bins take the reward itself, which also shows when each pair is played.
    """
    group, sign = unsigned(row % GROUPS), 1 - 2 * (row // GROUPS % 2)
    for scale in range(SCALES):
        place = unsigned((step >> DIARY_SHIFT * scale) % BINS)
        diary["sums"][scale, group, place] += np.float32(sign * (reward if scale else residual))


@compiled
def turn_pages(diary: Any, before: int, after: int) -> None:
    """Clear the bins that the clock enters between these two steps."""
    for scale in range(SCALES):
        last = after >> DIARY_SHIFT * scale
        for place in range(max(before >> DIARY_SHIFT * scale, last - BINS) + 1, last + 1):
            for group in range(GROUPS):
                diary["sums"][scale, group, unsigned(place % BINS)] = 0.0


def search(diary: Any, now: int, known: Cycle) -> Cycle | None:
    """The cycle that the diary shows, if any. That is `known` unless there is a better one."""
    diary["due"] = now + min(LONGEST_SEARCH_GAP, max(BINS, int(now * SEARCH_GROWTH)))
    peaks = [peak for scale in range(SCALES) if (peak := _peak(diary, scale, now))]
    confirming = [cycle for _, cycle in peaks if cycle.is_harmonic_of(known)]
    if confirming:
        return confirming[-1] if confirming[-1].span >= known.span else known
    if not peaks:
        return None
    strongest = max(peaks)[1]
    if any(strongest.is_harmonic_of(known, each + 1) for each in range(FOUND_HARMONICS)):
        return known
    return [cycle for _, cycle in peaks if cycle.is_harmonic_of(strongest)][-1]


def _peak(diary: Any, scale: int, now: int) -> tuple[float, Cycle] | None:
    """The strongest clear cycle in one length of bin, after its squared amplitude."""
    width = 1 << DIARY_SHIFT * scale
    count, end = min(now // width, BINS - 1), now // width % BINS
    if count < 2 << DIARY_SHIFT:
        return None
    sums = diary["sums"][scale]
    filled = np.concatenate([sums[:, end:], sums[:, :end]], 1, dtype=np.float64)[:, -count:]
    filled -= filled.sum(1, keepdims=True) / count
    energy = np.einsum("ij,ij->i", filled, filled)
    if not energy.any():
        return None
    length = 2 << count.bit_length()
    spectrum = np.fft.rfft(filled, length)
    power = (spectrum.real**2 + spectrum.imag**2).sum(0)
    # A sum over few groups is rougher, so its peaks must be higher.
    groups = energy.sum() ** 2 / (energy @ energy)
    place = _clear_peak(power, length / count, diary["prominence"] * math.sqrt(GROUPS / groups))
    if not place:
        return None
    period, span = width * length / place, count * width
    # Most periods are whole numbers of steps, and the spectrum is good to about a tenth of a turn.
    if abs(round(period) - period) < period**2 / span / 10 < 1 / 2:
        period = round(period)
    return power[round(place)] / span**2, Cycle(period, span)


@kernel
def _clear_peak(power: Floats, per_turn: float, prominence: float) -> float:
    """Where the highest clear peak lies, or 0. `per_turn` places make one turn in the diary."""
    best, gap = 0, int(per_turn + 0.5)
    for place in range(max(gap + 1, int(2 * per_turn) - 1), len(power) - gap - 1):
        top = power[place]
        if top < max(power[place - 1], power[place + 1]) or (best and top <= power[best]):
            continue
        # There are more places to find a peak by chance among the short periods.
        level = top / (prominence * max(1.0, math.sqrt(math.log(place / per_turn))))
        reach = min(max(place // 2, 4 * gap), 32 * gap)
        is_clear = _is_below(power, max(1, place - reach), place - gap + 1, level)
        if is_clear and _is_below(power, place + gap, min(len(power), place + reach + 1), level):
            best = place
    if not best:
        return 0.0
    left, right = math.log(power[best - 1] / power[best]), math.log(power[best + 1] / power[best])
    return best + max(-0.5, min(0.5, (left - right) / (2 * (left + right) - TINY)))


@compiled
def _is_below(power: Floats, first: int, last: int, level: float) -> bool:
    """Whether the mean of these places is below `level`."""
    room = level * (last - first)
    for place in range(first, last):
        room -= power[place]
        if room <= 0:
            return False
    return True
