"""A controller that survives a restart. Run it twice: the second run goes on from the first."""

import random
from pathlib import Path

import driftrl

FILE = Path("controller.npz")
WORKERS = {"one": 1, "two": 2, "four": 4}
to_state = driftrl.Bins([1, 3, 6])

if FILE.exists():
    agent = driftrl.load_agent(FILE)
    agent.advance(50)  # the decisions missed while it was down
else:
    agent = driftrl.make_agent(
        n_states=to_state.n_states,
        action_names=list(WORKERS),
        reward_range=(-14, 0),
        policy=["four"] * to_state.n_states,  # what runs today
    )

service, backlog = random.Random(agent.steps), 0.0
for step in range(1, 5001):
    state = to_state(backlog)
    action = agent.act(state, allowed={"two", "four"} if backlog > 8 else None)
    backlog = min(10.0, max(0.0, backlog + service.uniform(0, 3) - WORKERS[action]))
    agent.observe(state, action, -(backlog + WORKERS[action]), to_state(backlog))
    if step % 1000 == 0:
        agent.save(FILE)
print(agent.inspect())
