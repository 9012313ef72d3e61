"""Extended value iteration, on states and on the phases of a cycle."""
