"""Beliefs by name, for pairing with any memory. Each plans as its own paper does."""

from typing import ClassVar

from driftrl.agents.belief.bernstein import Bernstein
from driftrl.agents.belief.hoeffding import Hoeffding
from driftrl.agents.recipes.recipe import Confidence, Ingredient
from driftrl.agents.task import Task


class HoeffdingSets(Confidence):
    """UCRL2's interval and L1 ball."""

    alpha_and_accuracy: ClassVar[tuple[float, float]] = 1.0, 0.5

    def build(self, task: Task) -> Hoeffding:
        return Hoeffding.of_ucrl2(task, self.delta, self.confidence_scale)


class BernsteinSets(Confidence):
    """UCRL2B's variance-aware intervals."""

    alpha_and_accuracy: ClassVar[tuple[float, float]] = 0.9, 1.0

    def build(self, task: Task) -> Bernstein:
        return Bernstein(self.delta, self.confidence_scale)


BELIEFS: dict[str, type[Ingredient]] = {"hoeffding": HoeffdingSets, "bernstein": BernsteinSets}
