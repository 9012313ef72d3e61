"""The UCRL family: a memory, a belief and a planner, and the learners made of them."""
