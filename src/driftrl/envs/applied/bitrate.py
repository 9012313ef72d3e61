"""A video player that downloads one chunk a step.

The state is buffer·(rungs + 1) + band: the buffer in chunks, and the number of rungs that the last
throughput could carry. A chunk at bitrate b takes d = b/throughput chunk lengths to arrive. The
player stalls for max(0, d − buffer) of them, at most `max_stall`, and its buffer becomes
max(0, buffer − d) + 1, rounded at random to a neighbouring level. The reward is
ln(b/lowest) − stall_cost·stall.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import InputError
from driftrl.core.settings import Settings
from driftrl.envs.applied.base import LevelsOf
from driftrl.envs.applied.rules import WithTunedRule, spaced
from driftrl.envs.driven.building import course_of, traced_environment
from driftrl.envs.driven.paths import TracedPath
from driftrl.envs.driven.views import Views
from driftrl.envs.environment import Environment
from driftrl.envs.family import Duration
from driftrl.io.trace import Trace
from driftrl.mdp.model import MDP
from driftrl.systems.system import System

_IN_MEGABITS = {"Mbit/s": 1.0, "kbit/s": 1e-3, "bit/s": 1e-6}
# Throughput is rounded to this many levels per rung, from 3 rungs below the ladder to 3 above.
_LEVELS_PER_RUNG, _MARGIN = 4, 3


class BufferRule(Settings):
    """The lowest rung up to `reservoir` chunks, then a straight line to the top over `cushion`."""

    reservoir: NonNegativeFloat | None = None
    cushion: PositiveFloat | None = None


class Bitrate(WithTunedRule):
    """A video player picks a bitrate from its buffer and its last throughput."""

    rule_settings: ClassVar[type[Settings]] = BufferRule
    hold: Duration = 1
    trace_unit: Literal["Mbit/s", "kbit/s", "bit/s"] = "Mbit/s"
    lowest: PositiveFloat = 0.5
    ratio: Annotated[float, Field(gt=1, le=10)] = 2.0
    rungs: Annotated[int, Field(ge=2, le=100)] = 5
    buffer: PositiveInt = 7
    stall_cost: PositiveFloat = 2.8
    max_stall: PositiveFloat = 4.0

    def n_levels(self) -> int:
        return (self.rungs - 1 + 2 * _MARGIN) * _LEVELS_PER_RUNG + 1

    def synthetic_signal(self, samples: Ints, seed: int) -> Floats:
        top = self.lowest * self.ratio ** (self.rungs - 1)
        return top * super().synthetic_signal(samples, seed) / _IN_MEGABITS[self.trace_unit]

    def leveller(self, typical: Trace) -> Callable[[Floats], Ints]:
        if typical.unit not in (None, *_IN_MEGABITS):
            raise InputError(f"the trace is in {typical.unit}, which is not a bit rate")
        # A unit that the file itself states outranks the parameter.
        scale = _IN_MEGABITS[typical.unit or self.trace_unit] / self.lowest

        def level_of(throughput: Floats) -> Ints:
            rungs_up = np.log(np.maximum(throughput * scale, 1e-300)) / math.log(self.ratio)
            level = np.rint((rungs_up + _MARGIN) * _LEVELS_PER_RUNG)
            return np.clip(level, 0, self.n_levels() - 1).astype(np.int64)

        return level_of

    def reward_range(self) -> tuple[float, float]:
        return -self.stall_cost * self.max_stall, (self.rungs - 1) * math.log(self.ratio)

    def system(self) -> System:
        def step(buffer: float, action: int, throughput: float) -> Any:
            bitrate = self.lowest * self.ratio**action
            left = buffer - bitrate / throughput if throughput > 0 else -math.inf
            stall = min(max(-left, 0), self.max_stall)
            reward = action * math.log(self.ratio) - self.stall_cost * stall
            return reward, {"buffer": min(max(left + 1, 1), self.buffer)}

        buffers = range(self.buffer + 1)
        return System({"buffer": buffers}, range(self.rungs), inputs=["throughput"], step=step)

    def assemble(self, typical: Trace, levels_of: LevelsOf, **attributes: Any) -> Environment:
        rungs_up = np.arange(self.n_levels()) / _LEVELS_PER_RUNG - _MARGIN
        bands = np.clip(np.floor(rungs_up) + 1, 0, self.rungs).astype(np.int64)
        views = Views(self.rungs + 1, lambda _, before: bands[before], None)
        course = course_of(self.system(), self.lowest * self.ratio ** rungs_up[:, None], views)

        def model_at(level: int) -> MDP:
            return TracedPath(course, lambda steps: np.full_like(steps, level), 1).model(0)

        rule = self.tuned_rule(cache(model_at), self.leveller(typical)(typical.values))
        return traced_environment(
            course, levels_of, self.hold, reward_range=self.reward_range(), rule=rule, **attributes
        )

    def rule(self, reservoir: float, cushion: float) -> Ints:
        """Buffer-based adaptation, after Huang and others (2014)."""
        fullness = np.clip((np.arange(self.buffer + 1) - reservoir) / cushion, 0, 1)
        ladder = self.ratio ** np.arange(self.rungs)
        rung = np.searchsorted(ladder, 1 + fullness * (ladder[-1] - 1) + 1e-9) - 1
        return np.repeat(rung, self.rungs + 1)

    def rule_grid(self) -> dict[str, list[float]]:
        return {
            "reservoir": spaced(0, self.buffer * 3 / 4, 6),
            "cushion": spaced(self.buffer / 4, self.buffer * 3 / 2, 6),
        }
