"""max p·v over a set of distributions around a pair's observed successors.

Each costs time in proportion to the successors seen, not to the number of states.
"""

from driftrl.agents.ucrl.maxima.ranking import Ranking
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.jit.compile import compiled
from driftrl.jit.indexing import unsigned


@compiled
def max_over_l1_ball(counts: Counts, pair: int, radius: float, ranking: Ranking) -> float:
    """Over ‖p − p̂‖₁ ≤ radius: move mass radius/2 from the worst states to the best."""
    visits = counts.visits(pair)
    if radius >= 2 or visits == 0:
        return ranking.best_value()
    ranking.sort_row(counts, pair)
    kept, total = (1 - radius / 2) * visits, 0.0
    for index in counts.row(pair):
        entry = counts.entries[index]
        weight = min(kept, entry["weight"])
        total += weight * ranking.values[unsigned(entry["state"])]
        kept -= weight
    return total / visits + radius / 2 * ranking.best_value()


@compiled
def max_over_box(counts: Counts, pair: int, unseen_high: float, ranking: Ranking) -> float:
    """Over low ≤ p ≤ high for seen successors, and 0 ≤ p ≤ `unseen_high` for all others.

    Every entry starts at its lower bound, and the spare mass goes to the best states first.
    """
    if unseen_high >= 1 and counts.visits(pair) == 0:
        return ranking.best_value()
    ranking.sort_row(counts, pair)
    spare, total = 1.0, 0.0
    for index in counts.row(pair):
        entry = counts.entries[index]
        spare -= entry["low"]
        total += entry["low"] * ranking.values[unsigned(entry["state"])]
    place = 0
    for index in counts.row(pair):
        entry = counts.entries[index]
        seen_place = ranking.place[unsigned(entry["state"])]
        room_before = (seen_place - place) * unseen_high
        if room_before >= spare:
            break
        total += unseen_high * (ranking.running_total[seen_place] - ranking.running_total[place])
        mass = min(spare - room_before, entry["high"] - entry["low"])
        total += mass * ranking.values[unsigned(entry["state"])]
        spare -= room_before + mass
        place = seen_place + 1
    if spare <= 0 or unseen_high <= 0 or place == len(ranking.order):
        return total
    last = place + int(min(spare / unseen_high, len(ranking.order) - 1 - place))
    total += unseen_high * (ranking.running_total[last] - ranking.running_total[place])
    return total + float(
        (spare - (last - place) * unseen_high) * ranking.values[ranking.order[last]]
    )
