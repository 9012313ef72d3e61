"""UCRL2 with a Bayesian change detector."""

from typing import Any

from pydantic import PositiveFloat

from driftrl.agents.contract.task import Task
from driftrl.agents.recipes.recipe import Steps
from driftrl.agents.recipes.ucrl2 import Ucrl2
from driftrl.agents.ucrl.memory.bocpd import Forecasters
from driftrl.agents.ucrl.memory.detection import Detecting
from driftrl.agents.ucrl.memory.splits import Splits


class BocpdUcrl2(Ucrl2):
    """R-BOCPD-UCRL2 (Alami, Mahfoud and Moulines 2023): UCRL2, restarted if transitions change."""

    prior_scale: PositiveFloat = 1.0
    splits: Steps = 8

    def memory(self, task: Task) -> Detecting:
        splits = Splits.new(task.n_pairs, task.n_states, self.splits)
        return Detecting.new(task, Forecasters(splits, self.prior_scale))

    def why_blind(self, learner: Any, task: Task) -> str:
        clock = learner.memory.clock[0]
        if not clock["alarms"]:
            return super().why_blind(learner, task)
        return (
            f"its detector restarted it {clock['alarms']:,} times, every "
            f"{clock['elapsed'] // clock['alarms']:,} steps on average, "
            "before its confidence sets could narrow"
        )


RECIPES = {"r-bocpd-ucrl2": BocpdUcrl2}
