"""IMED-RL, which plays the action that the evidence rules out least."""
