"""Memories by name, for pairing with any belief."""

from typing import Any, ClassVar, Self

from pydantic import NonNegativeFloat, model_validator

from driftrl.agents.memory.everything import Everything
from driftrl.agents.memory.restarts import Restarts
from driftrl.agents.memory.schedules import FixedSchedule, VariationSchedule
from driftrl.agents.memory.window import Window
from driftrl.agents.recipes.recipe import Ingredient, Steps
from driftrl.agents.task import Task


class KeepEverything(Ingredient):
    """Never forget."""

    def build(self, task: Task) -> Everything:
        return Everything.new(task)


class OnSchedule(Ingredient):
    """Forget everything `every` so many steps, or on VB-UCRL's schedule for a `variation`."""

    needs: ClassVar[str] = "every or variation; or variation_r, variation_p"
    every: Steps | None = None
    variation: NonNegativeFloat | None = None
    variation_r: NonNegativeFloat | None = None
    variation_p: NonNegativeFloat | None = None

    @model_validator(mode="after")
    def _one_schedule(self) -> Self:
        if self.every is not None and self.variation is not None:
            raise ValueError("give every or variation, not both")
        return self

    def build(self, task: Task) -> Any:
        if self.every is not None:
            return Restarts.new(task, FixedSchedule(self.every))
        variation = self.variation
        if variation is None:
            variation = (
                2 * self.told(task, "variation_r", way_out="every=STEPS") / task.reward_width
            )
            variation += self.told(task, "variation_p", way_out="every=STEPS")
        return Restarts.new(task, VariationSchedule(float(variation)))


class LastSteps(Ingredient):
    """Remember the last `window` steps."""

    window: Steps = 2000

    def build(self, task: Task) -> Window:
        return Window.new(task, self.window)


MEMORIES: dict[str, type[Ingredient]] = {
    "everything": KeepEverything,
    "restarts": OnSchedule,
    "window": LastSteps,
}
