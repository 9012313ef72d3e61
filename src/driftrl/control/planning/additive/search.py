"""The best action in each of many states, by compass search.

Each round tries a step up and a step down in each part of the action, all the steps that helped
last time together, and one trade between two parts. Steps shrink, and faster where they fail.
"""

from typing import NamedTuple

import numpy as np

from driftrl.control.constants import ROUNDING, TINY
from driftrl.control.contracts import Dynamics
from driftrl.control.planning.additive.curves import add_values
from driftrl.control.planning.limits import Limits
from driftrl.core.arrays import Floats
from driftrl.jit.compile import kernel
from driftrl.systems.batches import AFTER, CHANCE, REWARD

_AFTER_SUCCESS, _AFTER_FAILURE = 0.6, 0.35


class Search(NamedTuple):
    dynamics: Dynamics
    limits: Limits
    prices: Floats  # of each constraint

    def best(
        self, states: Floats, start: Floats, given: Floats, later: Floats, rounds: int
    ) -> tuple[Floats, Floats]:
        """Actions [parts, n] and their worth, over equally likely scenarios, given `later`
        curves."""
        (parts, count), limits = start.shape, self.limits
        trials = 2 * parts + 1 + (parts > 1)
        held = np.empty((3, parts, count))  # the best so far, the joint trial and the steps
        held[:2], held[2] = start, (limits.high - limits.low)[:, None]
        worth = np.full(count, -np.inf)
        tiled = np.tile(states, trials)
        tried = np.empty((parts, trials * count))
        given = np.tile(given, trials) if given.shape[2] > 1 else given
        scratch = np.empty((2, trials * count))
        propose = _propose.bound(limits, held, 0, tried)
        accept = None
        for turn in range(rounds):
            propose(limits, held, turn, tried)
            asked = (
                limits,
                later,
                *self.dynamics(tiled, tried, given),
                self.prices,
                tried,
                scratch,
                held,
                worth,
            )
            accept = accept or _accept.bind(*asked)
            accept(*asked)
        return held[0], worth


@kernel
def _propose(limits: Limits, held: Floats, turn: int, tried: Floats) -> None:
    actions, joint, steps, (parts, count) = held[0], held[1], held[2], held.shape[1:]
    for lane in range(count):
        for part in range(parts):
            row, value = tried[part], limits.snap(part, actions[part, lane])
            actions[part, lane] = value
            for place in range(lane, len(row), count):
                row[place] = value
            # With one part there is nothing to join, so a neighbour's action is tried.
            other = lane if parts > 1 or not turn else (lane + 1 + turn % 2 * (count - 2)) % count
            row[lane] = limits.snap(part, joint[part, other])
            row[(2 * part + 1) * count + lane] = limits.stepped(part, value, steps[part, lane])
            row[(2 * part + 2) * count + lane] = limits.stepped(part, value, -steps[part, lane])
        if parts > 1:
            offset, up = divmod((turn + lane) % (parts * (parts - 1)), parts)
            down, place = (up + 1 + offset) % parts, (2 * parts + 1) * count + lane
            step = 2 * min(steps[up, lane], steps[down, lane])
            tried[up, place] = limits.stepped(up, actions[up, lane], step)
            tried[down, place] = limits.stepped(
                down, actions[down, lane], actions[up, lane] - tried[up, place]
            )


@kernel
def _accept(
    limits: Limits,
    later: Floats,
    outcomes: Floats,
    checks: Floats,
    prices: Floats,
    tried: Floats,
    scratch: Floats,
    held: Floats,
    worth: Floats,
) -> None:
    total, onward = scratch[0], scratch[1]
    total[:] = 0.0
    for scenario in range(len(outcomes)):
        for outcome in range(outcomes.shape[1]):
            each = outcomes[scenario, outcome]
            chance, reward = each[CHANCE], each[REWARD]
            onward[:] = 0.0
            add_values(later, each[AFTER:], onward)
            for lane in range(len(total)):
                total[lane] += chance[lane] * (reward[lane] + onward[lane])
        for constraint in range(len(prices)):
            excess = checks[scenario, 1 + constraint]
            for lane in range(len(total)):
                total[lane] -= prices[constraint] * excess[lane]
    for lane in range(len(total)):
        is_open = checks[0, 0, lane] > 0 and np.isfinite(total[lane])
        total[lane] = total[lane] / len(outcomes) if is_open else -np.inf
    # Of equally good actions the smallest wins, so that an empty battery is not told to discharge.
    for part in range(len(tried)):
        row, share = tried[part], ROUNDING / (abs(limits.high[part]) + abs(limits.low[part]) + TINY)
        for lane in range(len(total)):
            total[lane] *= 1 - np.sign(total[lane]) * share * abs(row[lane])
    actions, joint, steps, (parts, count) = held[0], held[1], held[2], held.shape[1:]
    for lane in range(count):
        before, best = worth[lane] if worth[lane] > -np.inf else total[lane], -1
        for place in range(lane, len(total), count):
            if total[place] > worth[lane]:
                worth[lane], best = total[place], place
        for part in range(parts):
            up, down = (2 * part + 1) * count + lane, (2 * part + 2) * count + lane
            better = up if total[up] > total[down] else down
            actions[part, lane] = tried[part, best] if best >= 0 else actions[part, lane]
            is_better = total[better] > before
            joint[part, lane] = tried[part, better] if is_better else actions[part, lane]
            steps[part, lane] *= _AFTER_SUCCESS if is_better else _AFTER_FAILURE
