"""Add samples of today's file formats: ``python tests/stored/make.py``.

Run it when a format's version rises, or for a new agent. Existing samples are never rewritten.
"""

import json
from pathlib import Path

import numpy as np

import driftrl
from driftrl.agents.recipes.registry import RECIPES
from driftrl.live import saving
from driftrl.studies import database

HERE = Path(__file__).parent
HORIZON = 200
LIVE = [name for name, recipe in RECIPES.items() if recipe.can_go_live]
# Format 1 has a sample of every agent, which pins every part. Later formats store the same parts,
# so they need only one sample of each kind of knowledge, and of each agent that is new.
SAMPLED = ["adaptive", "adaptive:period=4", "sw-ucrl", "q-learning"]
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


def play(agent, steps=HORIZON, seed=0):
    random, actions = np.random.default_rng(seed), []
    for step in range(steps):
        state = step % agent.n_states
        actions.append(agent.act(state))
        reward = random.random() / (1 + (state + actions[-1]) % 2)
        agent.observe(state, actions[-1], reward, (step + 1) % agent.n_states)
    return "".join(map(str, actions))


def sampled_agents():
    return {spec for index in HERE.glob("agents-*/policies.json") for spec in _read(index)}


def add_agents(folder):
    """With each file go its policy, and the actions that the saved agent went on to take."""
    folder.mkdir(exist_ok=True)
    policies, futures = (_read(folder / name) for name in ("policies.json", "futures.json"))
    unsampled = sorted({*LIVE, *VARIANTS} - sampled_agents())
    for spec in [each for each in (*SAMPLED, *unsampled) if each not in policies]:
        agent = new_agent(spec)
        play(agent)
        agent.save(folder / f"{spec.replace(':', '-')}.npz")
        policies[spec], futures[spec] = agent.policy.tolist(), play(agent, seed=1)
    (folder / "policies.json").write_text(json.dumps(policies) + "\n")
    (folder / "futures.json").write_text(json.dumps(futures, indent=0) + "\n")


def _read(index):
    return json.loads(index.read_text()) if index.exists() else {}


def add_store(folder):
    if not folder.exists():
        driftrl.run_study(STUDY, folder).to_frame().to_csv(folder / "runs.csv", index=False)
        (folder / ".driftrl.lock").unlink()


if __name__ == "__main__":
    add_agents(HERE / f"agents-{saving.VERSION}")
    add_store(HERE / f"store-{database.VERSION}")
