"""One item, with lost sales and no lead time.

With stock s, an order of a ≤ capacity − s and demand x, sales are y = min(x, s + a). The next stock
is s + a − y, and the reward is
price·y − unit_cost·a − order_cost·[a > 0] − holding_cost·(s + a − y).
"""

from typing import Any, ClassVar

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from driftrl.core.arrays import Ints
from driftrl.core.settings import Settings
from driftrl.envs.applied.demand import PoissonDemand
from driftrl.envs.applied.rules import spaced
from driftrl.systems.system import System


class ReorderRule(Settings):
    """When stock is below `reorder_below`, order up to `order_up_to`."""

    reorder_below: NonNegativeInt | None = None
    order_up_to: NonNegativeInt | None = None


class Inventory(PoissonDemand):
    """A shop chooses how much to order as its demand changes."""

    rule_settings: ClassVar[type[Settings]] = ReorderRule
    capacity: PositiveInt = 10
    price: PositiveFloat = 2.0
    unit_cost: NonNegativeFloat = 1.0
    order_cost: NonNegativeFloat = 1.0
    holding_cost: PositiveFloat = 0.2

    def reward_range(self) -> tuple[float, float]:
        unsold = (self.unit_cost + self.holding_cost) * self.capacity
        return -self.order_cost - unsold, self.price * self.capacity

    def most_arrivals(self) -> int:
        return self.capacity

    def system(self) -> System:
        def step(stock: float, action: int, demand: float) -> Any:
            sales = min(demand, stock + action)
            left = stock + action - sales
            costs = self.unit_cost * action + self.order_cost * (action > 0)
            return self.price * sales - (costs + self.holding_cost * left), {"stock": left}

        amounts = range(self.capacity + 1)
        return System(
            {"stock": amounts},
            amounts,
            inputs=["demand"],
            step=step,
            allowed=lambda stock, action: stock + action <= self.capacity,
        )

    def rule(self, reorder_below: float, order_up_to: float) -> Ints:
        stock, target = np.arange(self.capacity + 1), min(round(order_up_to), self.capacity)
        return np.where(stock < reorder_below, np.maximum(0, target - stock), 0)

    def rule_grid(self) -> dict[str, list[float]]:
        stocks = spaced(0, self.capacity, 11)
        return {"reorder_below": stocks, "order_up_to": stocks}
