"""Small Gymnasium environments whose answers are plain."""

import gymnasium
from gymnasium import spaces


class Corridor(gymnasium.Env):
    """Cells 10 to 13. Action 5 stays and 6 moves on; each pays -1, and cell 13 ends it."""

    def __init__(self, mask=None):
        self.observation_space = spaces.Discrete(4, start=10)
        self.action_space = spaces.Discrete(2, start=5)
        self.info = {} if mask is None else {"action_mask": mask}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 10
        return self.cell, self.info

    def step(self, action):
        self.cell += {5: 0, 6: 1}[action]
        return self.cell, -1, self.cell == 13, False, self.info


def with_table(table, n_actions, start=None):
    env = gymnasium.Env()
    env.observation_space = spaces.Discrete(len(table))
    env.action_space = spaces.Discrete(n_actions)
    env.P = table
    if start is not None:
        env.initial_state_distrib = start
    return env
