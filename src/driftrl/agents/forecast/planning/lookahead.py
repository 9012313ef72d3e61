"""Backward induction along one unit's forecast, which ends on the contexts' long-run values.

Each lead has its own law, centred on its forecast and as wide as a one-step error, since that is
all the doubt that will be left when its decision comes. The values of the coming steps are kept.
Near ones are worked out again at every decision, those twice as far half as often, and so on, so
a long horizon costs little more than a short one.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.forecast.outside.predictor import Predictor
from driftrl.agents.forecast.outside.track import Track
from driftrl.agents.forecast.planning.contexts import LEAST_CHANCE, Contexts, fill_later
from driftrl.agents.forecast.planning.lattice import SIGNALS, Lattice, lay_out
from driftrl.agents.forecast.planning.pages import Pages, back_up, weigh_actions
from driftrl.core.arrays import Floats, Ints, Records, records
from driftrl.jit.compile import compiled_apart, part
from driftrl.systems.corners import find_corners

# The decision itself must weigh even a rare disaster.
_LEAST_CHANCE_NOW = 1e-5


@part
class Plan(NamedTuple):
    values: Floats  # [horizon + 1, states]; step t is row t modulo that
    marks: Records

    @staticmethod
    def new(horizon: int, fresh: int, n_states: int) -> "Plan":
        """`fresh` leads are worked out at every decision."""
        marks = records(1, fresh=np.int64, last=np.int64, clock=float)
        marks[0] = fresh, -1, np.nan
        return Plan(np.zeros((horizon + 1 if horizon else 0, n_states)), marks)

    def depth(self, now: int, is_on_time: bool) -> int:
        horizon, marks = max(0, len(self.values) - 1), self.marks[0]
        depth = marks["fresh"] * (now & -now)
        is_partial = 0 < 2 * depth <= horizon and now + depth < marks["last"] and is_on_time
        return depth if is_partial else horizon


@part
class Question(NamedTuple):
    """Where the system stands, and the planner's answer."""

    position: Floats
    strides: Ints
    worth: Floats  # by action; −∞ for one that the tables forbid all around
    forecasts: Records  # this and the rest are scratch
    cover: Floats
    spent: Floats
    corner: Ints
    share: Floats


@compiled_apart
def look_ahead(
    model: Predictor,
    track: Track,
    lattice: Lattice,
    pages: Pages,
    contexts: Contexts,
    plan: Plan,
    question: Question,
    ahead: Floats,
) -> bool:
    """Answer `question`. False if a page is wanted; asking again then gives the same answer."""
    now, marks, forecasts = track.marks[0]["written"], plan.marks[0], question.forecasts
    clock, pace = track.clocks[now % len(track.clocks)], model.about[0]["pace"]
    depth = plan.depth(now, clock - marks["clock"] < 1.5 * pace)
    model.look_ahead(track, now, ahead, forecasts, depth + 2)
    for axis in range(len(question.position)):
        question.spent[axis] = question.position[axis]
    corners = find_corners(question.spent, question.strides, question.corner, question.share)
    n_states, rows, is_ready = len(contexts.later), len(plan.values), True
    later = contexts.later
    if depth + 1 < rows:
        later = plan.values[(now + depth + 1) % rows]
    else:
        size = n_states // len(contexts.order)
        layer = question.corner[0] // size
        is_one_layer = depth == 0 and question.corner[corners - 1] // size == layer
        layer = contexts.following[layer] if is_one_layer else -1
        fill_later(contexts, lattice, model, forecasts[depth + 1], layer)
    for lead in range(depth, -1, -1):
        lay_out(lattice, model, forecasts[lead], LEAST_CHANCE if lead else _LEAST_CHANCE_NOW)
        is_ready &= pages.has_all(lattice)
        if is_ready and lead:
            values = plan.values[(now + lead) % rows]
            back_up(pages, lattice, 0, n_states, later, values)
            later = values
    if is_ready:
        marks["last"], marks["clock"] = max(marks["last"], now + depth), clock
        _weigh_here(lattice, pages, question, corners, later)
    return is_ready


@compiled_apart
def _weigh_here(
    lattice: Lattice, pages: Pages, question: Question, corners: int, later: Floats
) -> None:
    """Average each action's shortfall from the best, over the corners at which it is allowed."""
    worth, cover, n_actions = question.worth, question.cover, len(question.worth)
    worth[:], cover[:] = 0.0, 0.0
    for corner in range(corners):
        first = question.corner[corner] * n_actions
        for signal in range(lattice.groups[SIGNALS]["count"]):
            weigh_actions(pages, lattice, signal, first, first + n_actions, later)
            weight, top = question.share[corner] * lattice.chances[SIGNALS, signal], -np.inf
            for action in range(n_actions):
                top = max(top, pages.worth[first + action])
            for action in range(n_actions):
                if pages.worth[first + action] > -np.inf:
                    worth[action] += weight * (pages.worth[first + action] - top)
                    cover[action] += weight
    for action in range(n_actions):
        worth[action] = worth[action] / cover[action] if cover[action] else -np.inf
