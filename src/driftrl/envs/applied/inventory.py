"""One item, with lost sales and no lead time.

With stock s, an order of a ≤ capacity − s and demand x, sales are y = min(x, s + a). The next stock
is s + a − y, and the reward is
price·y − unit_cost·a − order_cost·[a > 0] − holding_cost·(s + a − y).
"""

from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from driftrl.core.arrays import Ints
from driftrl.core.limits import check_sizes
from driftrl.core.settings import Settings
from driftrl.envs.applied.demand import PoissonDemand
from driftrl.envs.applied.rules import spaced
from driftrl.mdp.model import MDP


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

    def model(self, level: int) -> MDP:
        size = self.capacity + 1
        check_sizes(size, size, size)
        stock, order, demand = np.indices((size, size, size)).reshape(3, -1)
        fits = stock + order <= self.capacity
        stock, order, demand = stock[fits], order[fits], demand[fits]
        sales = np.minimum(demand, stock + order)
        left = stock + order - sales
        costs = self.unit_cost * order + self.order_cost * (order > 0) + self.holding_cost * left
        return MDP.from_outcomes(
            stock,
            order,
            left,
            self.arrival_odds(level, self.capacity)[demand],
            np.clip(self.price * sales - costs, *self.reward_range()),
            n_states=size,
            n_actions=size,
        )

    def rule(self, reorder_below: float, order_up_to: float) -> Ints:
        stock, target = np.arange(self.capacity + 1), min(round(order_up_to), self.capacity)
        return np.where(stock < reorder_below, np.maximum(0, target - stock), 0)

    def rule_grid(self) -> dict[str, list[float]]:
        stocks = spaced(0, self.capacity, 11)
        return {"reorder_below": stocks, "order_up_to": stocks}
