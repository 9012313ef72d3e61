"""What a compiled memory, belief or learner of your own is written with."""

from driftrl.agents.learners.choice import any_allowed, best_allowed
from driftrl.agents.memory.contract import Outlook
from driftrl.agents.memory.counts import Counts
from driftrl.agents.planning.inner_maxima import max_over_box, max_over_l1_ball
from driftrl.agents.planning.ranking import Ranking
from driftrl.agents.task import Task
from driftrl.jit.compile import compiled, part
from driftrl.jit.random import uniform

__all__ = [
    "Counts",
    "Outlook",
    "Ranking",
    "Task",
    "any_allowed",
    "best_allowed",
    "compiled",
    "max_over_box",
    "max_over_l1_ball",
    "part",
    "uniform",
]
