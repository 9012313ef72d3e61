"""What must hold in a stored IMED-RL. See `agents.contract.invariants`."""

import numpy as np

from driftrl.agents.contract.invariants import check_part, like, require, within
from driftrl.agents.contract.task import Task
from driftrl.agents.imed.laws import MOST_REWARDS
from driftrl.agents.imed.learner import Imed
from driftrl.agents.ucrl.memory.invariants import check_counts


@check_part.register
def _imed(learner: Imed, task: Task) -> None:
    laws, fresh = learner.laws, Imed.new(task, 0.0, learner.adds_log_ceiling)
    check_counts(laws.counts, task.n_states, task.n_pairs)
    like(learner, fresh._replace(laws=fresh.laws._replace(counts=laws.counts)))
    require(np.array_equal(learner.allowed, task.allowed), "the allowed actions")
    visits = laws.counts.pairs["visits"]
    within(laws.n_rewards, 1, MOST_REWARDS + 1, "a number of rewards")
    within(laws.rewards["value"], 0, np.nextafter(1, 2), "a reward")
    within(laws.rewards["weight"], 0, np.inf, "a reward's weight")
    require(np.array_equal(laws.rewards["weight"].sum(axis=1), visits + 1), "the rewards seen")
    most = np.where(task.allowed, visits.reshape(task.allowed.shape), 0).max(axis=1)
    require((learner.skeleton_visits <= most).all(), "a state has no skeleton")
    within(learner.bias, 0, 2.0**62, "the bias")
    within(learner.tilts, 0, 1, "a tilt")
    within(learner.accuracy, np.finfo(float).tiny, np.inf, "the accuracy")
