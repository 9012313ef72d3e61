"""The agent that is told how the system works, and learns the outside world."""

from typing import Any, ClassVar, Literal

from driftrl.agents.contract.task import Task
from driftrl.agents.recipes.recipe import Recipe, Steps
from driftrl.systems.system import System


class Forecast(Recipe):
    """Told the system: learns the law of its outside readings, and plans against it."""

    needs: ClassVar[str] = "the system"
    can_go_live: ClassVar[bool] = False
    period: Steps | None = None
    step: Literal["told", "learned"] = "told"

    def build(self, task: Task) -> Any:
        # Imported late, because every program loads the recipes, and few need this learner.
        from driftrl.agents.forecast.learner import ForecastLearner
        from driftrl.agents.forecast.outside.forecaster import Period

        # Only the user can give the period: an environment is never asked.
        period = Period(self.told(task, "period")) if self.period else None
        system = task.ask_environment("system")
        if self.step == "learned":
            task.told["readings"] = task.told.pop("system")
            named = system.state, system.actions, system.inputs, system.signals
            system = System(*named, allowed=system.allowed)
        return ForecastLearner(system, period)

    def notes(self, learner: Any, task: Task) -> list[str]:
        if self.step == "learned":
            return ["was told the system's readings but not its step function, and saw them all"]
        return ["was told the system's step function, and saw its outside readings"]


RECIPES = {"forecast": Forecast}
