"""IMED-RL, which has neither episodes nor confidence sets."""

from typing import Annotated, Literal

from pydantic import Field

from driftrl.agents.contract.task import Task
from driftrl.agents.imed.learner import MAX_SWEEPS, Imed
from driftrl.agents.recipes.diagnosis import capped_plans
from driftrl.agents.recipes.recipe import Recipe


class ImedRl(Recipe):
    """IMED-RL (Pesquerel and Maillard 2022): the action that the evidence rules out least."""

    index: Literal["paper", "statisticalrl"] = "paper"
    accuracy: Annotated[float, Field(ge=1e-9, le=1)] = 1e-3

    def build(self, task: Task) -> Imed:
        return Imed.new(task, self.accuracy, self.index == "statisticalrl")

    def notes(self, learner: Imed, task: Task) -> list[str]:
        return capped_plans(learner.outcome, MAX_SWEEPS)


RECIPES = {"imed-rl": ImedRl}
