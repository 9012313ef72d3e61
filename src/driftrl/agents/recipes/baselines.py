"""Two kinds of Q-learning, and the references that do not learn."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import ConfigDict, Field

from driftrl.agents.baselines.differential_q import DifferentialQLearner
from driftrl.agents.baselines.fixed import Fixed
from driftrl.agents.baselines.q_learning import QLearner
from driftrl.agents.contract.task import Task
from driftrl.agents.recipes.recipe import Recipe
from driftrl.core.arrays import Ints
from driftrl.mdp.solver import solve

Share = Annotated[float, Field(ge=0, le=1)]
_DIVERGED_GAIN = 100.0  # a true gain is between 0 and 1


class QLearning(Recipe):
    """Discounted Q-learning with ε-greedy actions and a constant step size."""

    epsilon: Share = 0.1
    step_size: Annotated[float, Field(gt=0, le=1)] = 0.1
    discount: Annotated[float, Field(ge=0, lt=1)] = 0.95
    optimism: Share = 0.0  # values start as if this share of the top reward were paid for ever

    def build(self, task: Task) -> QLearner:
        values = np.where(task.allowed, self.optimism / (1 - self.discount), -np.inf)
        return QLearner(values, task.new_random(), self.epsilon, self.step_size, self.discount)


class DifferentialQ(Recipe):
    """Differential Q-learning (Wan, Naik and Sutton 2021): model-free, with no discount."""

    epsilon: Share = 0.1
    step_size: Annotated[float, Field(gt=0, le=1)] = 0.1
    eta: Annotated[float, Field(gt=0, le=1e6)] = 1.0  # the gain's step, as a multiple of that

    def build(self, task: Task) -> DifferentialQLearner:
        return DifferentialQLearner.new(task, self.epsilon, self.step_size, self.eta)

    def notes(self, learner: DifferentialQLearner, task: Task) -> list[str]:
        has_diverged = abs(learner.gain[0]) > _DIVERGED_GAIN
        return ["diverged: use a smaller step_size or eta"] * bool(has_diverged)


class Uniform(Recipe):
    """Every allowed action with equal chance."""

    def build(self, task: Task) -> Fixed:
        return Fixed(np.zeros(task.allowed.shape), task.new_random())


class HindsightFixed(Recipe):
    """The optimal policy of the time-averaged model."""

    needs: ClassVar[str] = "the average model"

    def build(self, task: Task) -> Fixed:
        best = solve(task.ask_environment("average_model"))
        preference = np.array(best.action_values)
        preference[np.arange(task.n_states), best.policy] = np.inf
        return Fixed(preference, task.new_random())


class Rule(Recipe):
    """An engineer's usual rule for an applied environment, which defines its parameters."""

    model_config = ConfigDict(extra="allow")
    needs: ClassVar[str] = "the environment's rule"

    @classmethod
    def checked(cls, owner: str, values: Mapping[str, Any]) -> Self:
        return cls(**values)

    def build(self, task: Task) -> Fixed:
        policy: Ints = task.ask_environment("rule", self.model_extra)
        # Under a veto, the nearest setting is the natural second choice.
        distance = np.abs(np.arange(task.n_actions) - policy[:, None])
        return Fixed(-distance.astype(np.float64), task.new_random())


RECIPES = {
    "q-learning": QLearning,
    "differential-q": DifferentialQ,
    "uniform": Uniform,
    "hindsight-fixed": HindsightFixed,
    "rule": Rule,
}
