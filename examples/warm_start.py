"""Learn from a machine's maintenance log, and ask what to do in each state."""

import random

import pandas as pd

import driftrl

history, state, rows = random.Random(0), "good", []
for step in range(2000):
    if history.random() < 0.2:
        action, reward, next_state = "repair", -20, "good"
    else:
        action, reward = "run", 10 if state == "good" else 2
        next_state = "worn" if history.random() < 0.1 else state
    rows.append([step, state, action, reward, next_state])
    state = next_state
log = pd.DataFrame(rows, columns=["step", "state", "action", "reward", "next_state"])

# The path of a CSV or Parquet file with these columns would do as well.
agent = driftrl.fit(
    log, state_names=["good", "worn"], action_names=["run", "repair"], reward_range=(-50, 20)
)
print(agent.inspect())
for state in ("good", "worn"):
    print(f"when {state}: {agent.act(state, explore=False)}")
