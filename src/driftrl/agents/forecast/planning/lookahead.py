"""Backward induction along one unit's forecast, which ends on the contexts' long-run values.

Each lead has its own law, centred on its forecast and as wide as a one-step error, since that is
all the doubt that will be left when its decision comes. What each coming step adds to the long-run
values is kept. Near steps are worked out again at every decision, those twice as far half as often,
and so on, so a long horizon costs little more than a short one.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.forecast.outside.predictor import Predictor
from driftrl.agents.forecast.outside.track import Track
from driftrl.agents.forecast.planning.backup import Values, back_up, find_contexts, weigh_actions
from driftrl.agents.forecast.planning.lattice import SIGNALS, Lattice, lay_out
from driftrl.agents.forecast.planning.pages import Pages
from driftrl.core.arrays import Floats, Ints, Records, records
from driftrl.jit.compile import compiled_apart, part
from driftrl.systems.corners import find_corners

# The decision itself must weigh even a rare disaster.
_LEAST_CHANCE_NOW, _LEAST_CHANCE_LATER = 1e-5, 2e-3
# Following each input into the next forecast doubles a lead's work, which only short plans afford.
_NEAR = 8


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
    values: Values,
    plan: Plan,
    question: Question,
    ahead: Floats,
) -> bool:
    """Answer `question`. False if a page is wanted; asking again then gives the same answer."""
    now, marks, forecasts = track.marks[0]["written"], plan.marks[0], question.forecasts
    clock, pace = track.clocks[now % len(track.clocks)], model.about[0]["pace"]
    depth = plan.depth(now, clock - marks["clock"] < 1.5 * pace)
    model.look_ahead(track, now, ahead, forecasts, depth + 2)
    states, rows, is_ready = (0, len(values.later)), len(plan.values), True
    values.added[:] = 0.0
    for lead in range(depth, -1, -1):
        least = _LEAST_CHANCE_LATER if lead else _LEAST_CHANCE_NOW
        lay_out(lattice, model, forecasts[lead], least, lead == 0)
        is_ready &= pages.has_all(lattice)
        if not is_ready:
            continue
        if lead == depth and lead + 1 < rows:
            kept = plan.values[(now + lead + 1) % rows]
            for state in range(len(kept)):
                values.added[state] = kept[state]
        for reading in range(len(values.onward)):
            values.expect(model, reading, forecasts[lead], forecasts[lead + 1, reading]["mean"])
        if lead:
            found = plan.values[(now + lead) % rows]
            back_up(values, lattice, pages, model, states, states, rows <= _NEAR, found)
            for reading in range(len(values.onward)):
                values.onward[reading]["next_mean"] = forecasts[lead, reading]["mean"]
            corners = find_contexts(values, lattice, model, -1, -1)
            for state in range(len(found)):
                found[state] -= values.mixed(lattice, corners, state)
                values.added[state] = found[state]
    if is_ready:
        marks["last"], marks["clock"] = max(marks["last"], now + depth), clock
        _weigh_here(values, lattice, pages, model, question)
    return is_ready


@compiled_apart
def _weigh_here(
    values: Values, lattice: Lattice, pages: Pages, model: Predictor, question: Question
) -> None:
    """Average each action's shortfall from the best, over the corners at which it is allowed."""
    for axis in range(len(question.position)):
        question.spent[axis] = question.position[axis]
    corners = find_corners(question.spent, question.strides, question.corner, question.share)
    worth, cover, n_actions = question.worth, question.cover, len(question.worth)
    worth[:], cover[:] = 0.0, 0.0
    for corner in range(corners):
        first, reach = question.corner[corner] * n_actions, (0, len(values.later))
        for signal in range(lattice.groups[SIGNALS]["count"]):
            last = first + n_actions
            weigh_actions(values, lattice, pages, model, signal, first, last, reach, True)
            weight, top = question.share[corner] * lattice.chances[SIGNALS, signal], -np.inf
            for action in range(n_actions):
                top = max(top, values.worth[first + action])
            for action in range(n_actions):
                if values.worth[first + action] > -np.inf:
                    worth[action] += weight * (values.worth[first + action] - top)
                    cover[action] += weight
    for action in range(n_actions):
        worth[action] = worth[action] / cover[action] if cover[action] else -np.inf
