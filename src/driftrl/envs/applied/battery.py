"""A battery that trades at a price that it sees before acting.

The action −1 sells a unit of charge for efficiency·price, and 1 buys one for price/efficiency.
"""

from collections.abc import Callable
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from driftrl.core.arrays import Floats, Ints
from driftrl.envs.applied.exact import ExactlyTraced, synthetic_noise
from driftrl.systems.system import System


class Battery(ExactlyTraced):
    """A battery buys and sells as the price of electricity moves."""

    synthetic_day: ClassVar[int | None] = 24
    can_be_negative: ClassVar[bool] = True
    capacity: PositiveInt = 4
    efficiency: Annotated[float, Field(gt=0, le=1)] = 0.95

    def system(self) -> System:
        def step(charge: float, action: int, price: float) -> Any:
            rate = 1 / self.efficiency if action > 0 else self.efficiency
            return -action * rate * price, {"charge": charge + action}

        return System(
            {"charge": range(self.capacity + 1)},
            (-1, 0, 1),
            signals=["price"],
            step=step,
            allowed=lambda charge, action: 0 <= charge + action <= self.capacity,
        )

    def rule(self) -> Callable[..., Any]:
        return lambda: 0

    def synthetic_signal(self, samples: Ints, seed: int) -> Floats:
        swing = 70 * super().synthetic_signal(samples, seed)
        return 20 + swing + 4 * synthetic_noise(samples, seed)

    def synthetic_values(self) -> Floats:
        return np.arange(0, 110, 0.5)
