"""What must hold in a stored baseline. See `agents.contract.invariants`."""

import numpy as np

from driftrl.agents.baselines.differential_q import DifferentialQLearner
from driftrl.agents.baselines.fixed import Fixed
from driftrl.agents.baselines.q_learning import QLearner
from driftrl.agents.contract.invariants import check_part, like, require, within
from driftrl.agents.contract.task import Task


@check_part.register
def _fixed(learner: Fixed, task: Task) -> None:
    like(learner, Fixed(np.zeros(task.allowed.shape), task.new_random()))


@check_part.register
def _q_learner(learner: QLearner, task: Task) -> None:
    like(learner, QLearner(np.zeros(task.allowed.shape), task.new_random(), 0.0, 0.0, 0.0))
    require(np.array_equal(np.isfinite(learner.action_values), task.allowed), "action values")
    require(0 <= learner.discount < 1 and 0 < learner.step_size <= 1, "a parameter")


@check_part.register
def _differential_q_learner(learner: DifferentialQLearner, task: Task) -> None:
    like(learner, DifferentialQLearner.new(task, 0.0, 0.0, 0.0))
    require(np.array_equal(learner.action_values > -np.inf, task.allowed), "action values")
    numbers = np.append(learner.action_values[task.allowed], [*learner.gain, learner.eta])
    within(abs(numbers), 0, 1e100, "a value")
    require(learner.eta > 0 and 0 < learner.step_size <= 1, "a parameter")
