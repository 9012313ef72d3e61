"""A sweep of extended value iteration grows with the observed transitions, not with S²A."""

import sys

import numpy as np
from timing import Verdicts, best_seconds

import driftrl
from driftrl.agents.ucrl.planning.evi import plan
from driftrl.jit.compile import kernel

verdicts = Verdicts()


def sparse_switching(n_states: int) -> str:
    return f"switching:n_states={n_states},n_actions=10,successors=5"


@kernel
def replan(learner):
    memory = learner.memory
    plan(learner.planner, learner.belief, memory.counts, memory.outlook(), learner.random)


def nanoseconds_per_transition(name: str, n_states: int) -> float:
    """In one sweep, when every pair has been seen 20 times."""
    model = driftrl.make_env(sparse_switching(n_states)).path().model(0)
    agent = driftrl.make_agent(
        name, n_states, 10, confidence_scale=1e-7 if name == "ucrl2" else 1e-3
    )
    for pair, next_state in zip(model.pair.tolist(), model.next_state.tolist(), strict=True):
        for _ in range(4):
            agent.observe(*divmod(pair, 10), float(model.rewards.flat[pair]) / 2, next_state)
    learner = agent._learner
    seconds = best_seconds(lambda: replan(learner), 3)
    outcome = learner.planner.outcome[0]
    return 1e9 * seconds / (outcome["sweeps"] / outcome["plans"]) / np.size(model.pair)


for name in ("ucrl2", "ucrl2b"):
    few, many = (nanoseconds_per_transition(name, size) for size in (100, 10_000))
    print(f"{name}, ns per transition: {few:.1f} at 100 states, {many:.1f} at 10,000")
    verdicts.at_most("their ratio, which S²A would make 100", many / few, 5)

sys.exit(verdicts.missed)
