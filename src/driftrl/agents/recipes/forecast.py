"""The agent that is told how the system works, and learns the outside world."""

from typing import Any, ClassVar

from driftrl.agents.contract.task import Task
from driftrl.agents.forecast.learner import ForecastLearner
from driftrl.agents.forecast.outside.forecaster import Period
from driftrl.agents.recipes.recipe import Recipe, Steps


class Forecast(Recipe):
    """Told the system: learns the law of its outside readings, and plans against it."""

    needs: ClassVar[str] = "the system"
    can_go_live: ClassVar[bool] = False
    period: Steps | None = None

    def build(self, task: Task) -> Any:
        # Only the user can give the period: an environment is never asked.
        period = Period(self.told(task, "period")) if self.period else None
        return ForecastLearner(task.ask_environment("system"), period)

    def notes(self, learner: Any, task: Task) -> list[str]:
        return ["was told the system's step function, and saw its outside readings"]


RECIPES = {"forecast": Forecast}
