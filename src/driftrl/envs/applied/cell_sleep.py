"""A base station that saves energy by putting carriers to sleep.

With backlog b, a carriers on and x arrivals, q = max(0, b + x − service·a). The next backlog is
min(q, capacity), and the reward is
1 − energy_cost·a/carriers − delay_cost·min(q, capacity)/capacity − drop_cost·[q > capacity].
"""

from typing import Any, ClassVar

import numpy as np
from pydantic import NonNegativeFloat, PositiveInt

from driftrl.core.arrays import Ints
from driftrl.core.settings import Settings
from driftrl.envs.applied.demand import PoissonDemand
from driftrl.envs.applied.rules import spaced
from driftrl.systems.system import System


class BacklogRule(Settings):
    """Turn on round(base + slope·backlog) carriers."""

    base: NonNegativeFloat | None = None
    slope: NonNegativeFloat | None = None


class CellSleep(PoissonDemand):
    """A base station chooses how many carriers stay on as its load changes."""

    rule_settings: ClassVar[type[Settings]] = BacklogRule
    capacity: PositiveInt = 7
    carriers: PositiveInt = 3
    service: PositiveInt = 2
    energy_cost: NonNegativeFloat = 0.4
    delay_cost: NonNegativeFloat = 0.3
    drop_cost: NonNegativeFloat = 0.3

    def reward_range(self) -> tuple[float, float]:
        worst = round(1 - self.energy_cost - self.delay_cost - self.drop_cost, 12)
        return min(0.0, worst), 1.0

    def most_arrivals(self) -> int:
        return self.capacity + self.service * self.carriers + 1

    def system(self) -> System:
        def step(backlog: float, action: int, arrivals: float) -> Any:
            queue = max(0, backlog + arrivals - self.service * action)
            kept = min(queue, self.capacity)
            reward = (
                1
                - self.energy_cost * action / self.carriers
                - self.delay_cost * kept / self.capacity
                - self.drop_cost * (queue > self.capacity)
            )
            return reward, {"backlog": kept}

        backlogs, carriers = range(self.capacity + 1), range(self.carriers + 1)
        return System({"backlog": backlogs}, carriers, inputs=["arrivals"], step=step)

    def rule(self, base: float, slope: float) -> Ints:
        wanted = np.floor(base + slope * np.arange(self.capacity + 1) + 0.5)
        return np.minimum(wanted, self.carriers).astype(np.int64)

    def rule_grid(self) -> dict[str, list[float]]:
        gentlest = self.carriers / self.capacity
        slopes = [gentlest * 1.5**power for power in range(-2, 5)]
        return {"base": spaced(0, self.carriers, 7), "slope": slopes}
