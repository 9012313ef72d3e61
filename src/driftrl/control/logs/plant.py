"""A stand-in for the real system, made of the step function and the log.

A row's *miss* is its reward and next state, less what the step function says of them. With no
step function, that says no reward and no move. Where the misses are nothing, the step function is
the plant. Where they are mere noise, each step adds the miss of any logged row. Otherwise it
adds that of one of the nearest rows, which brings two errors:

- Noise: a row that is used c times more by one side than by the other adds c² times its variance.
- Bias: misses drift with distance, at a rate that pairs of logged rows show.

An error of state is priced in reward, at the spread of rewards for each spread of state.
"""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from driftrl.control.constants import SIGMAS, TINY
from driftrl.control.dynamics.slips import are_slips
from driftrl.control.logs.rows import Rows
from driftrl.core.arrays import Bools, Floats
from driftrl.systems.space import SAME
from driftrl.systems.system import System

# Distances are in standard deviations of the logged readings.
SUPPORTED_DISTANCE = 1.0
_ANOTHER_WORD = 10.0
_NEIGHBOURS, _NEARLY_AS_NEAR = 4, 1.5
_RANKS = [2, 3, 5, 9, 17, 33]
# Logs are rounded, so a miss within this share of a typical reward, or of a level, is none.
_ROUNDING = 0.005
_MOST_SLIPS, _SLIP_DISTANCE = 0.02, 0.1


class Move(NamedTuple):
    reward: float
    state: Floats
    point: Floats  # the state, the action and what was given, to measure support by
    row: int = -1  # whose miss was added
    offset: float = 0.0  # the distance to the middle of the rows that it was drawn from


class Plant:
    """`kind` is "right", "noisy" (right on average), "wrong" or "absent", of the step function.

    With a log of no rows it is "unchecked", and the step function is the plant.
    """

    def __init__(self, log: Rows) -> None:
        system = self.system = log.system
        self.size, self.kind, space, points = len(log), "unchecked", system.state_space, log.calls
        if not len(log):
            return
        self._scale = _scale_of(system, points)
        self._is_whole = (log.next_state % 1 == 0).all(axis=0)
        # A level, or else a tenth of the logged spread.
        steps = [
            (x.high - x.low) / max(1, x.count - 1) if x.count < np.inf else y / 10
            for x, y in zip(space.axes, self._scale, strict=False)
        ]
        seen = np.column_stack([log.reward, log.next_state])
        said, is_listed = np.empty_like(seen), np.empty(len(log), np.bool_)
        tolerance = _ROUNDING * np.array([np.abs(log.reward).mean() or 1.0, *steps])
        has_chances = False
        for row in range(len(log)):
            chances, outcomes = self._outcomes(log.state[row], log.action[row], log.given[row])
            has_chances |= len(chances) > 1
            said[row] = chances @ outcomes
            is_listed[row] = (np.abs(outcomes - seen[row]) <= tolerance).all(axis=1).any()
        self.is_wild = are_slips(log.given, said[:, 0], log.reward)
        self.matched, self._misses = float(is_listed.mean()), seen - said
        spread = max(log.reward.std(), said[:, 0].std())
        prices = np.array(
            [1.0, *spread / np.maximum(log.state.std(axis=0), np.array(steps) / 2 + TINY)]
        )
        self._priced = self._misses * prices
        distinct, group = np.unique(points / self._scale, axis=0, return_inverse=True)
        self._tree, self._members = KDTree(distinct), np.argsort(group, kind="stable")
        self._starts = np.append(0, np.cumsum(np.bincount(group)))
        points /= self._scale
        # A lone miss among rows that agree is a slip in the log, and no fault of the step function.
        is_slip = _are_lone_misses(points, is_listed)
        # A mean over chances is off by the same rounding in every row, which is no pattern.
        is_rounding = has_chances & (np.abs(self._misses) <= tolerance)
        misses = np.where(is_slip[:, None] | is_rounding, 0.0, self._priced)
        self._noise, self._drift, has_pattern = _roughness(points, misses)
        if system.step is None:
            self.kind = "absent"
        elif (is_listed | is_slip).all() and not (has_chances and has_pattern):
            self.kind = "right"
        else:
            self.kind = "wrong" if has_pattern or has_chances or self.matched > 0.5 else "noisy"

    @property
    def is_trusted(self) -> bool:
        """Whether the step function may speak for situations that the log does not show."""
        return self.kind in ("right", "noisy", "unchecked")

    def move(self, state: Floats, action: Floats, given: Floats, draw: float) -> Move:
        """Both sides of a comparison use the same `draw`, so that their luck cancels."""
        chances, outcomes = self._outcomes(state, action, given)
        space = self.system.state_space
        scaled = np.concatenate([state, action, given]) / (self._scale if self.size else 1)
        if self.kind in ("right", "unchecked"):
            chosen = min(int(np.cumsum(chances).searchsorted(draw)), len(chances) - 1)
            return Move(float(outcomes[chosen, 0]), outcomes[chosen, 1:], scaled)
        row, offset = (int(draw * self.size), 0.0) if self.is_trusted else self._near(scaled, draw)
        outcome = chances @ outcomes + self._misses[row]
        after = np.where(self._is_whole, np.rint(outcome[1:]), outcome[1:]).clip(
            space.low, space.high
        )
        return Move(float(outcome[0]), after, scaled, row, offset)

    def logged(self, log: Rows, others: list[Move]) -> list[Move]:
        """The log's own steps. One with no reward takes the other side's, and so counts for
        neither."""
        rows = zip(
            log.is_whole.tolist(),
            log.reward.tolist(),
            log.next_state,
            log.calls / self._scale,
            others,
            strict=True,
        )
        return [
            Move(reward, after, point) if is_whole else other
            for is_whole, reward, after, point, other in rows
        ]

    def _near(self, scaled: Floats, draw: float) -> tuple[int, float]:
        distances, groups = map(np.asarray, self._tree.query(scaled, _NEIGHBOURS))
        groups = groups[distances <= _NEARLY_AS_NEAR * distances[0]]
        place, draw = divmod(draw * len(groups), 1)
        start, stop = self._starts[groups[int(place)] :][:2]
        offset = np.linalg.norm(self._tree.data[groups].mean(axis=0) - scaled)
        return int(self._members[start + int(draw * (stop - start))]), float(offset)

    def unsupported(self, moves: list[Move]) -> float:
        """The share of these that are unlike every logged row."""
        if not self.size:
            return 0.0
        distances = self._tree.query(np.array([each.point for each in moves]))[0]
        return float(np.mean(distances > SUPPORTED_DISTANCE))

    def errors(self, ours: list[Move], theirs: list[Move]) -> tuple[float, float]:
        """The standard error and the bias that it may put into the mean difference of rewards."""
        if not self.size:
            return 0.0, 0.0
        if self.is_trusted:
            # Chances may be a little off, and figures rounded, without the log showing it.
            unseen = np.sqrt(self._noise.mean() / self.size)
            return float(unseen), float(np.abs(self._priced.mean(axis=0)).sum())
        uses = Counter(each.row for each in ours)
        uses.subtract(each.row for each in theirs)
        noise = np.maximum(self._noise, self._noise.mean())[list(uses)]
        variance = np.square(list(uses.values())) @ noise
        offsets = sum(
            one.offset + other.offset
            for one, other in zip(ours, theirs, strict=True)
            if not np.array_equal(one.point, other.point)
        )
        return float(np.sqrt(variance)) / len(ours), self._drift * offsets / len(ours)

    def _outcomes(self, state: Floats, action: Floats, given: Floats) -> tuple[Floats, Floats]:
        """The chances, and for each a reward and a next state."""
        system = self.system
        if system.step is None:
            return np.ones(1), np.append(0.0, state)[None]
        chances = system.outcomes(system.readings_at(state, action, given))
        outcomes = [[reward, *system.state_space.encode(after)] for _, reward, after in chances]
        return np.array([each[0] for each in chances]), np.array(outcomes, np.float64)


def _scale_of(system: System, points: Floats) -> Floats:
    """A reading that never varied in the log says nothing of its other values."""
    is_words = np.concatenate(
        [system.state_space.is_words, system.action_space.is_words, [False] * len(system.given)]
    )
    spread = points.std(axis=0)
    return np.where((spread > 0) & (is_words == 0), spread, 1 / _ANOTHER_WORD)


def _are_lone_misses(points: Floats, is_listed: Bools) -> Bools:
    is_slip = np.zeros(len(points), np.bool_)
    if 1 - _MOST_SLIPS <= is_listed.mean() < 1:
        distances = KDTree(points[is_listed]).query(points[~is_listed])[0]
        is_slip[~is_listed] = distances <= _SLIP_DISTANCE
    return is_slip


def _roughness(points: Floats, misses: Floats) -> tuple[Floats, float, bool]:
    """Each row's noise variance, the drift for each unit of distance, and if there is a pattern."""
    count = len(points)
    if not misses.any():
        return np.zeros(count), 0.0, False
    random = np.random.default_rng(0)
    # Equal points would all have the same few neighbours, and the tree would be slow to search.
    jittered = points + random.normal(0, SAME, points.shape)
    found: Any = KDTree(jittered).query(jittered, [each for each in _RANKS if each <= count])[1]
    others = np.column_stack([found, random.permutation(count)])
    apart = np.square(points[others] - points[:, None]).sum(axis=2).mean(axis=0)
    differences = np.square(misses[others] - misses[:, None]).sum(axis=2)
    growth = differences.mean(axis=0)
    # Nearer pairs than these differ too little in distance to show a slope.
    is_further = apart - apart[0] > max(apart[0], 0.05)
    slopes = (growth - growth[0])[is_further] / (apart - apart[0])[is_further]
    products = misses * misses[found[:, :3]].mean(axis=1)
    has_pattern = _is_clear(products).any() or _is_clear(misses * np.sign(misses.sum(0))).any()
    return differences[:, :2].mean(axis=1) / 2, float(slopes.max(initial=0) ** 0.5), has_pattern


def _is_clear(terms: Floats) -> Any:
    """Whether each column's sum is above zero by more than chance allows."""
    return terms.sum(axis=0) > SIGMAS * np.sqrt(np.square(terms).sum(axis=0))
