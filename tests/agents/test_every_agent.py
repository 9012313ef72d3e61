"""What holds for every agent in the registry."""

import numpy as np
import pytest

import driftrl
from driftrl.agents.recipes.registry import RECIPES

HORIZON, SEED = 3000, 3
# What an agent cannot run without, or needs in order to reach all its code in HORIZON steps.
SPECS = {
    "sw-ucrl": "sw-ucrl:window=400,confidence_scale=0.002",
    "vb-ucrl": "vb-ucrl:variation=0.1,confidence_scale=0.002",
    "var-ucrl": "var-ucrl:variation=0.1,confidence_scale=0.002",
    "scal-plus": "scal-plus:span=0.1,confidence_scale=0.01",
    "ucrl2": "ucrl2:confidence_scale=0.002",
    "ucrl2b": "ucrl2b:confidence_scale=0.002",
    "swucrl2-cw": "swucrl2-cw:window=400,widening=0.1,confidence_scale=0.002",
    "borl": "borl:block=200,gamma_scale=0.05,confidence_scale=0.002",
    "master": "master:regret_scale=0.01,test_scale=0.0005,confidence_scale=0.0002",
    "r-bocpd-ucrl2": "r-bocpd-ucrl2:prior_scale=5,confidence_scale=0.002",
}
# One pairing for each memory that no named agent has.
PAIRINGS = [
    "discount+hoeffding:time_constant=100,confidence_scale=0.002",
    "detect+hoeffding:threshold=1,reset=local,confidence_scale=0.002",
]
LIVE = [name for name, recipe in RECIPES.items() if recipe.can_go_live]
ENVIRONMENTS = {"rule": "cell-sleep"}


def switching_with_forbidden_actions():
    """Dense enough to outgrow the first count pool, with rewards outside [0, 1]."""
    rng, shape = np.random.default_rng(0), (16, 3)
    allowed = rng.random(shape) < 0.7
    allowed[np.arange(16), np.arange(16) % 3] = True
    models = [
        driftrl.MDP(rng.dirichlet(np.ones(16), shape), rng.uniform(-2, 5, shape), allowed)
        for _ in range(2)
    ]
    env = driftrl.Environment(models, np.arange(HORIZON) * 2 // HORIZON)
    env.period = 4  # for the agents that must be told one
    return env


@pytest.fixture(scope="module", params=[*LIVE, *PAIRINGS])
def simulated(request):
    name = request.param
    is_special = name in ENVIRONMENTS
    env = driftrl.make_env(ENVIRONMENTS[name]) if is_special else switching_with_forbidden_actions()
    spec = SPECS.get(name, name)
    results = driftrl.compare(
        env, [spec], horizon=HORIZON, seeds=[SEED], oracle=False, trajectories=True
    )
    return spec, env, results.runs[0].trajectory


def test_the_live_agent_takes_the_actions_of_the_compiled_loop(simulated):
    spec, env, trajectory = simulated
    agent, actions = driftrl.make_agent(spec, env=env, horizon=HORIZON, seed=SEED), []
    for state, action, reward, next_state in trajectory.tolist():
        actions.append(agent.act(state))
        agent.observe(state, action, reward, next_state)
    assert len(actions) == HORIZON
    assert actions == trajectory["action"].tolist()


def test_its_file_opens_at_every_stage_of_a_run(simulated, tmp_path):
    """The checks on a loaded learner must never refuse a true one."""
    spec, env, trajectory = simulated
    agent = driftrl.make_agent(spec, env=env, horizon=HORIZON, seed=SEED)
    for number, step in enumerate(trajectory.tolist()):
        if number % 500 in (0, 1):
            agent.advance(number % 7 * 50)
            agent.save(tmp_path / "agent.npz")
            agent = driftrl.load_agent(tmp_path / "agent.npz")
        agent.act(step[0])
        agent.observe(*step)
    assert agent.steps > HORIZON


def test_a_forbidden_action_is_never_picked(simulated):
    _, env, trajectory = simulated
    assert env.allowed[trajectory["state"], trajectory["action"]].all()
