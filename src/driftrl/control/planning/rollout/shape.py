"""What a few calls of the dynamics show of a pipeline."""

from typing import NamedTuple

import numpy as np

from driftrl.control.constants import PATHS
from driftrl.control.contracts import Dynamics
from driftrl.core.arrays import Bools, Floats
from driftrl.systems.space import SAME
from driftrl.systems.system import System

_NUDGE = 1e-3  # a small change in a number that need not be whole


class Shape(NamedTuple):
    delay: int  # the steps that an action takes to come through, or 0 if this is no pipeline
    levers: Floats  # how far 1 of each part of the action moves the state, as a pack's size does
    has_setup: Bools  # whether any of that part at all has a fixed cost


def shape_of(system: System, dynamics: Dynamics) -> Shape:
    (states, actions), given = system.samples(2 * PATHS), system.trial_point[None, :, None]
    levers, has_setup = np.ones(len(actions)), np.zeros(len(actions), np.bool_)
    for part, axis in enumerate(system.action_space.axes):
        sizes = (
            np.sort(axis.points())[:3]
            if axis.levels
            else np.arange(3.0) * (axis.is_whole or _NUDGE)
        )
        if (
            len(sizes) == 3
            and sizes[0] == 0 == axis.low
            and sizes[2] <= axis.high
            and not axis.is_words
        ):
            is_part = np.arange(len(actions))[:, None] == part
            none, least, more = (
                dynamics(states, np.where(is_part, x, actions), given) for x in sizes
            )
            moved = np.nan_to_num(np.abs(more.after - least.after)).max(axis=(0, 1), initial=0)
            levers[part] = np.median(moved) / (sizes[2] - sizes[1]) or 1.0
            first, second = none.reward - least.reward, least.reward - more.reward
            jump = first - second * sizes[1] / (sizes[2] - sizes[1])
            has_setup[part] = (jump > SAME * (1 + np.abs(none.reward))).mean() > 0.5
    return Shape(_delay_of(system, dynamics), levers.round(6), has_setup)


def _delay_of(system: System, dynamics: Dynamics) -> int:
    """The length of the longest pipeline, or 0 unless pipelines make up most of the state.

    A stage of a pipeline is a number that hands its whole value on to another, and keeps none.
    """
    (states, actions), given = system.samples(2 * PATHS), system.trial_point[None, :, None]
    space, width = system.state_space, system.state_space.width
    before, hands = dynamics(states, actions, given).after[0], np.zeros((width, width), np.bool_)
    for axis in np.flatnonzero(~space.is_words & (space.high > space.low)):
        step, moved = 1.0 if space.is_whole[axis] else _NUDGE, states.copy()
        moved[axis] += np.where(states[axis] + step > space.high[axis], -step, step)
        slopes = np.abs(
            (dynamics(moved, actions, given).after[0] - before) / (moved[axis] - states[axis])
        )
        slopes = np.nan_to_num(slopes).mean(axis=1)
        hands[:, axis] = (slopes > 0.5) & (slopes[axis] < 0.25)
    if 4 * (hands.any(axis=0) | hands.any(axis=1)).sum() < 3 * width or not hands.any():
        return 0
    delay, power = 1, hands
    while power.any() and delay <= width:
        delay, power = delay + 1, hands @ power
    return delay
