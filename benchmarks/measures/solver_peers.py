"""The peers' side of `solver.py`. Each gets the layout that it takes, and its own tolerance."""

import json
import sys
import warnings

import mdpsolver
import mdptoolbox.mdp
import numpy as np
from scipy import sparse
from timing import best_seconds

stored = np.load(sys.argv[1])
rewards = stored["rewards"]
n_states, n_actions = rewards.shape
chances, successors = (
    stored[key].reshape(n_states, n_actions, -1) for key in ("chances", "successors")
)
starts = np.arange(n_states + 1) * chances.shape[2]
per_action = [
    sparse.csr_matrix(
        (chances[:, action].ravel(), successors[:, action].ravel(), starts), (n_states, n_states)
    )
    for action in range(n_actions)
]
lists = {
    "rewards": rewards.tolist(),
    "tranMatProbs": chances.tolist(),
    "tranMatColumns": successors.tolist(),
}


def with_pymdptoolbox():
    solver = mdptoolbox.mdp.RelativeValueIteration(per_action, rewards)
    solver.run()
    return [int(action) for action in solver.policy]


def with_mdpsolver():
    solver = mdpsolver.model()
    solver.mdp(**lists)
    solver.solve(criterion="average", parallel=False)
    return solver.getPolicy()


warnings.simplefilter("ignore")
peers = {"pymdptoolbox": with_pymdptoolbox, "mdpsolver": with_mdpsolver}
print(json.dumps({name: (best_seconds(run), run()) for name, run in peers.items()}))
