"""How far ahead a plan reaches, and how much of it is worked out again at each decision."""

import math

from driftrl.control.constants import MAX_HORIZON
from driftrl.control.contracts import Forecast

_CYCLES_AHEAD = 1.5
_MOST_FRESH, _FRESH_BUDGET = 4, 150


def horizon_of(period: float, reach: int, least: int) -> int:
    return min(MAX_HORIZON, max(math.ceil(_CYCLES_AHEAD * period), reach, least))


def fresh_leads(work: int) -> int:
    """The leads that are planned at every decision, where a whole plan is so much work.

    Long horizons have short steps, in which a plan goes stale more slowly.
    """
    return min(_MOST_FRESH, max(1, _FRESH_BUDGET // max(1, work)))


def depth_to_plan(now: int, last: int, horizon: int, fresh: int, forecast: Forecast) -> int:
    """`fresh` leads at every decision, and those twice as far half as often. So a long horizon
    costs little more than a short one. The steps up to `last` have been planned before."""
    depth = fresh * (now & -now)
    is_usual = forecast.elapsed <= 1 and not forecast.is_news
    return depth if is_usual and 0 < 2 * depth <= horizon and now + depth < last else horizon
