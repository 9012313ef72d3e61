"""Learn slippery FrozenLake through Gymnasium, then judge the policy against the exact model."""

import driftrl
import driftrl.gym

agent, _ = driftrl.gym.run("FrozenLake-v1", steps=100_000)
_, episodes = driftrl.gym.run("FrozenLake-v1", agent, episodes=2000, seed=1, learn=False)
print(f"reached the goal in {sum(episode.reward for episode in episodes):.0f} of 2,000 episodes")

best = driftrl.solve(driftrl.gym.import_mdp("FrozenLake-v1")).gain[0]
steps = sum(episode.steps for episode in episodes)
print(f"goals per step: {sum(episode.reward for episode in episodes) / steps:.4f}")
print(f"best possible: {best:.4f}")
