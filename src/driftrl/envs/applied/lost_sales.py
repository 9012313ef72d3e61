"""One item whose orders take time to arrive, and whose unmet demand is lost (Zipkin 2008).

With stock s and demand x, a step costs holding_cost·max(s − x, 0) + penalty·max(x − s, 0). An order
joins the stock `lead_time` steps after it is placed.
"""

import math
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from driftrl.core.arrays import Floats, Ints
from driftrl.core.settings import Settings
from driftrl.envs.applied.demand import PoissonDemand
from driftrl.systems.system import System


class BaseStockRule(Settings):
    """Order what brings the stock, with all that is on its way, up to `order_up_to`."""

    order_up_to: NonNegativeInt | None = None


class LostSales(PoissonDemand):
    """A shop orders ahead, and loses the sales that it cannot meet."""

    rule_settings: ClassVar[type[Settings]] = BaseStockRule
    synthetic_day: ClassVar[int | None] = None
    lead_time: Annotated[int, Field(ge=1, le=2)] = 1
    capacity: PositiveInt = 20
    largest_order: PositiveInt = 10
    holding_cost: PositiveFloat = 1.0
    penalty: PositiveFloat = 4.0

    def synthetic_signal(self, samples: Ints, seed: int) -> Floats:
        """The test bed's demand is steady, with a mean of `peak`."""
        return np.ones(len(samples))

    def most_arrivals(self) -> int:
        return math.ceil(self.peak + 8 * math.sqrt(self.peak) + 4)

    def reward_range(self) -> tuple[float, float]:
        return -max(self.holding_cost * self.capacity, self.penalty * self.most_arrivals()), 0.0

    def system(self) -> System:
        def sell(stock: float, action: float, demand: float) -> Any:
            left, lost = max(stock - demand, 0), max(demand - stock, 0)
            cost = self.holding_cost * left + self.penalty * lost
            return -cost, {"stock": min(left + action, self.capacity)}

        def sell_and_wait(stock: float, on_order: float, action: int, demand: float) -> Any:
            reward, after = sell(stock, on_order, demand)
            return reward, after | {"on_order": action}

        state, orders = {"stock": range(self.capacity + 1)}, range(self.largest_order + 1)
        if self.lead_time == 1:
            return System(state, orders, inputs=["demand"], step=sell)
        return System(state | {"on_order": orders}, orders, inputs=["demand"], step=sell_and_wait)

    def rule(self, order_up_to: int) -> Ints:
        on_order = np.arange(self.largest_order + 1 if self.lead_time == 2 else 1)
        position = np.add.outer(np.arange(self.capacity + 1), on_order).ravel()
        return np.clip(order_up_to - position, 0, self.largest_order)

    def rule_grid(self) -> dict[str, range]:
        return {"order_up_to": range(0, self.capacity + 1, 1 + self.capacity // 25)}
