"""Named agents: their parameters, and the parts that each is made of."""
