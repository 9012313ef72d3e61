"""Online reinforcement learning in tabular MDPs that change over time."""
