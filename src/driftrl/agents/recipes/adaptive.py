"""The default agent."""

from functools import cache
from typing import Any, Literal

import numpy as np
from pydantic import NonNegativeFloat

from driftrl.agents.adaptive.filters import CONTEXTUAL, N_FILTERS
from driftrl.agents.adaptive.learner import Adaptive
from driftrl.agents.adaptive.model import Model
from driftrl.agents.adaptive.resuming import resumed
from driftrl.agents.adaptive.tuning import Tuning
from driftrl.agents.adaptive.version import version_of
from driftrl.agents.contract.arguments import checked_policy
from driftrl.agents.contract.knowledge import Knowledge
from driftrl.agents.contract.task import Task
from driftrl.agents.guard.guarded import Guarded
from driftrl.agents.guard.ledger import DEFAULT_MAX_LOSS
from driftrl.agents.recipes.recipe import Recipe, Steps
from driftrl.core.arrays import Ints
from driftrl.core.errors import InputError
from driftrl.core.limits import check_limit

MAX_PAIRS = 2_000_000
_NEVER = 1e300
_ABLATIONS: dict[str | None, dict[str, float]] = {
    "forgetting": {"alarm_threshold": _NEVER, "local_threshold": _NEVER},
    "switches": {"alarm_threshold": _NEVER},
    "local-tests": {"local_threshold": _NEVER, "follow_up": 0.0},
    "probing": {"probe_interval": _NEVER},
    "optimism": {"planning_optimism": 0.0, "acting_optimism": 0.0, "hope": 0.0},
    "sweeps": {"most_sweep_backups": 0.0},
}


class AdaptiveRecipe(Recipe):
    """The default: finds the pace of change for itself, and has nothing to tune."""

    period: Steps | None = None
    policy: Any = None
    max_loss: NonNegativeFloat = DEFAULT_MAX_LOSS
    without: (
        Literal["forgetting", "context", "switches", "local-tests", "probing", "optimism", "sweeps"]
        | None
    ) = None

    def build(self, task: Task) -> Adaptive | Guarded:
        return self._guarded(self._learner(task), task)

    def _guarded(self, learner: Adaptive, task: Task) -> Adaptive | Guarded:
        policy = self._starting_policy(task)
        if policy is None and "max_loss" in self.model_fields_set:
            raise InputError("max_loss limits the loss to a starting policy, so give policy too")
        return learner if policy is None else Guarded.new(learner, task, policy, self.max_loss)

    def _learner(self, task: Task) -> Adaptive:
        check_limit("the number of state-action pairs for adaptive", task.n_pairs, MAX_PAIRS)
        # Only the user can give the period: an environment is never asked.
        period = self.told(task, "period") if self.period else 0
        tuning = Tuning(**_ABLATIONS.get(self.without, {}))
        barred = np.zeros(N_FILTERS)
        if self.without == "context":
            barred = CONTEXTUAL
        elif self.without == "forgetting":
            barred[1:] = 1
        model = Model.new(task.n_states, task.n_pairs, period, barred, tuning)
        return Adaptive.new(task, model, None, tuning)

    @classmethod
    def version(cls) -> str:
        return _version()

    @classmethod
    def resume(
        cls, task: Task, parameters: dict[str, Any], knowledge: Knowledge
    ) -> Adaptive | Guarded:
        known = {"period": knowledge.period or None, "policy": knowledge.policy}
        recipe = cls.checked("adaptive", parameters | known)
        return recipe._guarded(resumed(recipe._learner(task), knowledge), task)

    def _starting_policy(self, task: Task) -> Ints | None:
        if self.policy is None:
            return None
        if isinstance(self.policy, str) and self.policy == "rule":
            return task.ask_environment("rule", {})
        policy = checked_policy(self.policy, task.states, task.actions, task.allowed)
        return task.ask("policy", policy)


@cache
def _version() -> str:
    return version_of(AdaptiveRecipe().build(Task("", np.ones((1, 1), np.bool_), (0, 1), 0)))


RECIPES = {"adaptive": AdaptiveRecipe}
