"""Add samples of today's file formats: ``python tests/stored/make.py``.

Run it when a format's version rises, or for a new agent. Existing samples are never rewritten.
"""

import json
from pathlib import Path

import numpy as np

import driftrl
from driftrl.agents.recipes.registry import RECIPES
from driftrl.live import saving
from driftrl.studies import store

HERE = Path(__file__).parent
HORIZON = 200
# With the named agents, these hold every part.
VARIANTS = [
    "adaptive:period=4",
    "discount+hoeffding",
    "detect+hoeffding",
    "true-changes+hoeffding",
    "ucrl2-restarts:every=50",
]
STUDY = {
    "horizon": 50,
    "seeds": 2,
    "tuning_seeds": 1,
    "gain_regret": True,
    "trajectories": True,
    "envs": [{"name": "switching", "grid": {"changes": [1]}}],
    "agents": ["vb-ucrl", {"name": "q-learning", "tune": {"epsilon": [0.1, 0.5]}}],
}


def new_agent(spec):
    env = driftrl.make_env("cell-sleep:capacity=2,carriers=1,hold=1")
    return driftrl.make_agent(spec, env=env, horizon=HORIZON)


def add_agents(folder):
    folder.mkdir(exist_ok=True)
    index = folder / "policies.json"
    policies = json.loads(index.read_text()) if index.exists() else {}
    for spec in [each for each in (*RECIPES, *VARIANTS) if each not in policies]:
        agent, random = new_agent(spec), np.random.default_rng(0)
        for step in range(HORIZON):
            state = step % agent.n_states
            action = agent.act(state)
            reward = random.random() / (1 + (state + action) % 2)
            agent.observe(state, action, reward, (step + 1) % agent.n_states)
        agent.save(folder / f"{spec.replace(':', '-')}.npz")
        policies[spec] = agent.policy.tolist()
    index.write_text(json.dumps(policies) + "\n")


def add_store(folder):
    if not folder.exists():
        driftrl.run_study(STUDY, folder).to_frame().to_csv(folder / "runs.csv", index=False)
        (folder / ".driftrl.lock").unlink()


if __name__ == "__main__":
    add_agents(HERE / f"agents-{saving.VERSION}")
    add_store(HERE / f"store-{store.VERSION}")
