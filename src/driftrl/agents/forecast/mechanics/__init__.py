"""Learning the step function, or a correction to it, from what has happened."""
