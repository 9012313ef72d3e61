"""One item, with lost sales and no lead time.

With stock s, an order of a ≤ capacity − s and demand x, sales are y = min(x, s + a). The next stock
is s + a − y, and the reward is
price·y − unit_cost·a − order_cost·[a > 0] − holding_cost·(s + a − y).
"""

import math
from statistics import NormalDist
from typing import ClassVar

import numpy as np
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from driftrl.core.arrays import Ints
from driftrl.core.limits import check_sizes
from driftrl.core.settings import Settings
from driftrl.envs.applied.demand import PoissonDemand
from driftrl.mdp.model import MDP


class ReorderRule(Settings):
    """When stock is below `reorder_below`, order up to `order_up_to`."""

    reorder_below: NonNegativeInt | None = None  # by default, mean demand plus safety stock
    order_up_to: NonNegativeInt | None = None  # by default, that plus the economic order quantity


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

    def rule(self, settings: ReorderRule, levels: Ints) -> Ints:
        """The textbook sizing, from the mean and variance of demand over the whole trace."""
        mean = self.mean_at(float(levels.mean()))
        deviation = math.sqrt(mean + self.mean_at(float(levels.std())) ** 2)
        batch = math.sqrt(2 * self.order_cost * mean / self.holding_cost)
        margin = max(0.0, self.price - self.unit_cost)
        periods_per_order = max(1.0, batch / mean) if mean else 1.0
        service = margin / (margin + self.holding_cost * periods_per_order)
        safe = mean + deviation * NormalDist().inv_cdf(max(service, 0.01))
        floor = round(safe) if settings.reorder_below is None else settings.reorder_below
        target = settings.order_up_to
        if target is None:
            target = round(safe + max(0.0, batch - mean / 2))
        stock = np.arange(self.capacity + 1)
        return np.where(stock < floor, np.maximum(0, min(target, self.capacity) - stock), 0)
