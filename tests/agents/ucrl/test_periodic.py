import numpy as np
import pytest
from support.learners import build

import driftrl
from driftrl.agents.contract.learner import with_room
from driftrl.agents.ucrl.memory.contract import Outlook
from driftrl.mdp.solver import solve


def cycle(period=3, size=4):
    """Models that take turns, and the one stationary model on (phase, state) that they make."""
    rng = np.random.default_rng(5)
    rows = rng.dirichlet(np.full(size, 0.3), (period, size, 2))
    rewards = rng.random((period, size, 2))
    enlarged = np.zeros((period, size, 2, period, size))
    for phase in range(period):
        enlarged[phase, :, :, (phase + 1) % period] = rows[phase]
    whole = driftrl.MDP(enlarged.reshape(period * size, 2, -1), rewards.reshape(-1, 2))
    return rows, rewards, solve(whole)


@pytest.mark.parametrize("name", ["pucrl2", "pucrlb"])
def test_with_exact_counts_it_solves_the_enlarged_model(name):
    rows, rewards, best = cycle()
    agent = driftrl.make_agent(name, 4, 2, period=3)
    for (phase, state, action, to), chance in np.ndenumerate(rows):
        pair = (phase * 4 + state) * 2 + action
        counts = agent._learner.inner.memory.counts
        counts.add(pair, rewards[phase, state, action], to, 1e14 * chance)
        agent._learner = with_room(agent._learner)
    agent.advance(3 * 10**9)
    for phase, policy in enumerate(best.policy.reshape(3, 4).tolist()):
        assert [agent.act(state) for state in range(4)] == policy
        assert agent.inspect().policy.tolist() == policy
        assert agent.inspect().reward == pytest.approx(rewards[phase])
        agent.advance(4)
    assert agent.gain == pytest.approx(np.max(best.gain), abs=1e-4)
    optimistic = agent._learner.inner.planner.outcome[0]["gain"]
    assert optimistic == pytest.approx(np.max(best.gain), abs=1e-4)


@pytest.mark.parametrize("name", ["pucrl2", "pucrlb"])
def test_it_learns_a_short_period_that_no_fixed_policy_can_follow(name):
    env = driftrl.make_env("periodic:period=4,n_states=3,n_actions=2,successors=2")
    results = driftrl.compare(env, [name, "hindsight-fixed"], horizon=300_000, seeds=2)
    regrets = [results[each].estimate("regret").mean for each in (name, "hindsight-fixed")]
    assert regrets[0] < regrets[1] / 2
    assert results[name].runs[0].told == {"period": 4}


@pytest.mark.parametrize("spec", ["pucrl2", "pucrlb:confidence_scale=0.001"])
def test_a_long_period_gets_a_note_with_the_cause(spec):
    results = driftrl.compare(
        driftrl.make_env("periodic"), [spec], horizon=30_000, seeds=1, oracle=False
    )
    (note,) = results[spec].runs[0].notes
    assert "is held back here: a period of 10,000 makes 300,000 pairs" in note


@pytest.mark.parametrize(
    ("radii", "in_reward", "in_factor", "in_logarithm"),
    [("recalled", 1, 5, 1), ("enlarged", 5, 5, 1), ("sparse", 5, 1, 5)],
)
def test_where_the_period_enters_the_radii(radii, in_reward, in_factor, in_logarithm):
    inner = build(f"pucrl2:period=5,radii={radii}", 4, 2).inner
    counts = inner.memory.counts
    counts.add(17, 0.1, 3, 900.0)
    reward = inner.belief.prepare(counts, 17, Outlook(1e4, 1.0, 0.0, 0.0), inner.random)
    assert reward == pytest.approx(0.1 + np.sqrt(7 * np.log(16e4 * in_reward / 0.05) / 1800))
    radius = np.sqrt(14 * 4 * in_factor * np.log(4e4 * in_logarithm / 0.05) / 900)
    assert counts.pairs[17]["radius"] == pytest.approx(radius)


def test_a_missing_or_hopeless_period_is_refused():
    with pytest.raises(driftrl.InputError, match="must be told period"):
        driftrl.make_agent("pucrl2", 4, 2)
    with pytest.raises(driftrl.InputError, match="states × actions × period"):
        driftrl.make_agent("pucrlb", 100, 10, period=10**9)
