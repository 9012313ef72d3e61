"""Learn from a machine's maintenance log, and ask what to do in each state."""

import csv
import random

import driftrl

history, state = random.Random(0), "good"
with open("log.csv", "w", newline="") as file:
    log = csv.writer(file)
    log.writerow(["step", "state", "action", "reward", "next_state"])
    for step in range(2000):
        if history.random() < 0.2:
            action, reward, next_state = "repair", -20, "good"
        else:
            action, reward = "run", 10 if state == "good" else 2
            next_state = "worn" if history.random() < 0.1 else state
        log.writerow([step, state, action, reward, next_state])
        state = next_state

agent = driftrl.fit(
    "log.csv", state_names=["good", "worn"], action_names=["run", "repair"], reward_range=(-50, 20)
)
print(agent.inspect())
for state in ("good", "worn"):
    print(f"when {state}: {agent.act(state, explore=False)}")
