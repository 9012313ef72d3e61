"""Paths as dense arrays, for small independent references."""

import numpy as np

from driftrl.envs.environment import Environment
from driftrl.envs.tables import model_in
from driftrl.mdp.model import MDP

SMALL_FAMILIES = [
    "drift:n_states=4,n_actions=2,step=0.2",
    "drift:n_states=4,n_actions=2,budget=6",
    "switching:n_states=3",
    "switching:n_states=6,successors=2,changes=7",
    "riverswim:n_states=4,changes=3",
    "periodic:n_states=4,period=17",
    "cell-sleep:hold=3",
]


def dense_path(path):
    """Transitions [T, S, A, S] and mean rewards [T, S, A]."""
    models = [
        model_in(block.tables, table, path.n_actions)
        for block in path.blocks()
        for table in block.table_of_step
    ]
    return np.array([each.dense_transitions() for each in models]), np.array(
        [each.rewards for each in models]
    )


def dense_changes(path):
    """The terms of V_r and V_p that lead into each step, as two columns."""
    transitions, rewards = dense_path(path)
    reward = np.abs(np.diff(rewards, axis=0)).max(axis=(1, 2))
    transition = np.abs(np.diff(transitions, axis=0)).sum(axis=3).max(axis=(1, 2))
    return np.vstack([[0, 0], np.column_stack([reward, transition])])


def use_blocks_of(monkeypatch, steps):
    monkeypatch.setattr("driftrl.envs.path._MOST_BLOCK_STEPS", steps)


def swapped_bandit(swap, horizon, **options):
    """One state, and two actions whose means 0.8 and 0.3 swap at a step."""
    models = [MDP(np.ones((1, 2, 1)), [means]) for means in ([0.8, 0.3], [0.3, 0.8])]
    return Environment(models, (np.arange(horizon) >= swap).astype(int), **options)
