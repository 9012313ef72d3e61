"""One run of a statisticalrl learner. Runs in the peer's own environment, without driftrl.

Usage: peer_side.py MODEL.npz LEARNER HORIZON DELTA SEED. The last line printed is a JSON object.
"""

import json
import sys
import time
from importlib import import_module

import numpy as np
from statisticalrl_environments.MDPs_discrete.gymWrapper import DiscreteMDP
from statisticalrl_environments.MDPs_discrete.utils import Dirac


def load_environment(file):
    with np.load(file) as model:
        transitions, rewards = model["transitions"], model["rewards"]
    n_states, n_actions = rewards.shape
    rows = [
        [[(float(row[to]), int(to), False) for to in np.flatnonzero(row)] for row in by_action]
        for by_action in transitions
    ]
    payments = [[Dirac(reward) for reward in by_action] for by_action in rewards.tolist()]
    return DiscreteMDP(n_states, n_actions, rows, payments, isd=np.eye(n_states)[0])


def run(file, name, horizon, delta, seed):
    env = load_environment(file)
    module = import_module(f"statisticalrl_learners.MDPs_discrete.{name}")
    if name == "IMED_RL":
        learner = module.IMEDRL(env.nS, env.nA)
    else:
        learner = getattr(module, name)(env.nS, env.nA, delta)
    np.random.seed(seed)  # The learners draw from the global generator.
    state, _ = env.reset(seed=seed)
    total, began = 0.0, time.process_time()
    learner.reset(state)
    for _ in range(horizon):
        action = learner.play(state)
        next_state, reward, _, _, _ = env.step(action)
        learner.update(state, action, reward, next_state)
        state = next_state
        total += reward
    return {"seconds": time.process_time() - began, "reward": total}


if __name__ == "__main__":
    file, name, horizon, delta, seed = sys.argv[1:]
    print(json.dumps(run(file, name, int(horizon), float(delta), int(seed))))
