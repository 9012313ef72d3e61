"""How code is compiled, and randomness that compiled code can carry."""
