"""UCRL3's inner maximum: over a box, on a support that leaves out states of little consequence.

Let f = v − min v, and let F(X) be the largest Σ_X f·q with each q in its interval and Σq ≤ 1. The
support X is the observed successors and the k best states, for the least k ≥ 1 at which
F(the rest) < min(κ, F(X)). As k grows one side falls and the other rises, so bisection finds it.
"""

from driftrl.agents.ucrl.maxima.ranking import Ranking
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.jit.compile import compiled
from driftrl.jit.indexing import unsigned


@compiled
def near_support(
    counts: Counts, pair: int, unseen_high: float, kappa: float, least: int, ranking: Ranking
) -> int:
    """k, but no less than `least`. The pair's row must be sorted."""
    most = len(ranking.order)
    while least < most:
        middle = (least + most) // 2
        rest = _outside(counts, pair, unseen_high, middle, ranking)
        if rest < kappa and rest < max_over_support(counts, pair, unseen_high, middle, ranking):
            most = middle
        else:
            least = middle + 1
    return least


@compiled
def max_over_support(
    counts: Counts, pair: int, unseen_high: float, n_best: int, ranking: Ranking
) -> float:
    """F(X) for k = `n_best`, over the intervals of `max_over_box`. The row must be sorted."""
    worst, spare, total, place = ranking.worst_value(), 1.0, 0.0, 0
    for index in counts.row(pair):
        spare -= counts.entries[index]["low"]
    for index in counts.row(pair):
        entry = counts.entries[index]
        seen_place = ranking.place[unsigned(entry["state"])]
        gained, spare = _pour(ranking, place, min(seen_place, n_best), unseen_high, spare)
        mass = min(spare, entry["high"] - entry["low"])
        total += gained + (entry["low"] + mass) * (ranking.values[unsigned(entry["state"])] - worst)
        spare -= mass
        place = seen_place + 1
    return total + _pour(ranking, place, n_best, unseen_high, spare)[0]


@compiled
def _outside(counts: Counts, pair: int, unseen_high: float, n_best: int, ranking: Ranking) -> float:
    spare, total, place = 1.0, 0.0, n_best
    for index in counts.row(pair):
        seen_place = ranking.place[unsigned(counts.entries[index]["state"])]
        gained, spare = _pour(ranking, place, seen_place, unseen_high, spare)
        total += gained
        place = max(place, seen_place + 1)
    return total + _pour(ranking, place, len(ranking.order), unseen_high, spare)[0]


@compiled
def _pour(ranking: Ranking, first: int, end: int, each: float, spare: float) -> tuple[float, float]:
    """Give up to `each` to the states ranked from `first` to before `end`: Σ f·q, and the rest."""
    if end <= first or spare <= 0:
        return 0.0, spare
    mass = min(spare, (end - first) * each)
    last = end - 1 if mass < spare else first + int(min(spare / each, end - 1 - first))
    total = each * (ranking.running_total[unsigned(last)] - ranking.running_total[unsigned(first)])
    total += (mass - (last - first) * each) * ranking.values[unsigned(ranking.order[last])]
    return total - mass * ranking.worst_value(), spare - mass
