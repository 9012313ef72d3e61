import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import TimeLimit, TransformReward
from support.episodic import Corridor

import driftrl
from driftrl.gym import TerminationWarning, import_mdp, run

pytestmark = pytest.mark.filterwarnings("error::driftrl.gym.TerminationWarning")
CORRIDOR = {"reward_range": (-1, 0), "terminal_reward": 3}


def share_of_best_gain(agent, model, start):
    only_its_choice = np.eye(model.n_actions, dtype=bool)[agent.policy]
    followed = driftrl.MDP(model.dense_transitions(), model.rewards, only_its_choice)
    return driftrl.solve(followed).gain[start] / driftrl.solve(model).gain[start]


def learned_moves(agent):
    state, action, target, chance = agent.inspect().outcomes
    return {move[:3] for move in zip(state, action, target, chance, strict=True) if move[3] > 0}


@pytest.mark.parametrize("seed", range(2))
def test_the_slippery_lake_is_learned(seed):
    agent, _ = run("FrozenLake-v1", seed=seed)
    assert share_of_best_gain(agent, import_mdp("FrozenLake-v1"), 0) > 0.9


@pytest.mark.parametrize("seed", range(2))
def test_the_cliff_is_learned(seed):
    agent, _ = run("CliffWalking-v1", steps=20_000, terminal_reward=100, seed=seed)
    model = import_mdp("CliffWalking-v1", terminal_reward=100)
    assert share_of_best_gain(agent, model, 36) == pytest.approx(1)
    played = run("CliffWalking-v1", agent, episodes=1, terminal_reward=100, learn=False)
    assert played.episodes == [(-13, 13, True, False)]
    assert agent.steps == 20_000


def test_a_time_limit_is_not_learned_as_a_jump():
    agent, episodes = run(TimeLimit(Corridor([0, 1]), 2), episodes=50, **CORRIDOR)
    assert episodes == [(-2, 2, False, True)] * 50
    assert learned_moves(agent) == {(0, 1, 1), (1, 1, 2)}


@pytest.mark.parametrize("limit", [3, 100])
def test_termination_is_learned_as_a_jump_even_at_the_time_limit(limit):
    agent, episodes = run(TimeLimit(Corridor([0, 1]), limit), steps=301, **CORRIDOR)
    assert episodes == [(-3, 3, True, limit == 3)] * 100 + [(-1, 1, False, False)]
    assert learned_moves(agent) == {(0, 1, 1), (1, 1, 2), (2, 1, 0)}
    assert agent.inspect().reward[:3, 1] == pytest.approx([-1, -1, 2], abs=0.1)


def test_idle_termination_is_reported_with_or_without_a_table():
    with pytest.warns(TerminationWarning, match="terminal_reward") as caught:
        run("CliffWalking-v1", steps=1)
    with pytest.warns(TerminationWarning, match="terminal_reward") as also_caught:
        run(Corridor(), steps=200, reward_range=(-1, 0))
    assert caught[0].filename == also_caught[0].filename == __file__


def test_an_endless_episode_stops_the_run(monkeypatch):
    monkeypatch.setattr("driftrl.gym.episodes._LONGEST_EPISODE", 50)
    with pytest.warns(UserWarning, match="had not ended after 50 steps"):
        assert run(Corridor([1, 0]), episodes=2, **CORRIDOR).episodes == [(-50, 50, False, False)]


def test_blackjack_is_played_by_tuples_and_repeats_with_the_seed():
    first, again, other = (
        run("Blackjack-v1", episodes=200, reward_range=(-1, 1), seed=seed) for seed in (1, 1, 2)
    )
    assert first.agent.n_states == 32 * 11 * 2
    assert first.episodes == again.episodes != other.episodes


def test_the_default_agent_needs_no_range_of_rewards():
    # The wrapper hides the table, and puts the rewards far outside 0 to 1.
    cliff = TransformReward(gymnasium.make("CliffWalking-v1"), lambda reward: 50 * reward)
    agent, _ = run(cliff, steps=20_000, terminal_reward=5000)
    played = run(cliff, agent, episodes=1, steps=100, terminal_reward=5000, learn=False)
    assert played.episodes == [(-650, 13, True, False)]


def test_a_taxi_obeys_its_mask():
    # Only a pick-up or drop-off that the mask rules out costs 10.
    _, episodes = run("Taxi-v4", "uniform", steps=2000)
    assert all(episode.reward >= -episode.steps for episode in episodes)


def test_an_agent_that_must_be_told_is_told_from_the_table():
    agent, episodes = run("CliffWalking-v1", "hindsight-fixed", episodes=2, terminal_reward=5)
    assert episodes == [(-13, 13, True, False)] * 2
    assert agent.reward_range == (-100, 4)


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("CartPole-v1", {}, "observation space is Box"),
        ("Blackjack-v1", {"agent": "q-learning"}, "pass reward_range="),
        (TransformReward(gymnasium.make("Taxi-v4"), abs), {"agent": "psrl"}, "pass reward_range="),
        (Corridor(), {"reward_range": (0, 1)}, "outside reward_range"),
        (Corridor([0, 0]), CORRIDOR, "no action"),
        (Corridor([1]), CORRIDOR, "does not fit"),
        ("FrozenLake-v1", {"steps": 0}, "steps must be"),
        (gymnasium.make_vec("FrozenLake-v1", 2), {}, "single Gymnasium environment"),
    ],
)
def test_mistakes_are_named(env, options, message):
    with pytest.raises(driftrl.InputError, match=message):
        run(env, **options)


def test_an_agent_that_does_not_fit_is_refused_before_it_learns():
    agent = driftrl.make_agent("q-learning", 16, 4)
    with pytest.raises(driftrl.InputError, match="terminal_reward included"):
        run("FrozenLake-v1", agent, terminal_reward=1)
    with pytest.raises(driftrl.InputError, match="cannot act in 64 states"):
        run("FrozenLake8x8-v1", agent)
    assert agent.steps == 0


def test_the_example_comes_near_the_best_gain(capsys):
    runpy.run_path(Path(__file__).parents[2] / "examples" / "gymnasium_lake.py")
    earned, best = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()[1:])
    assert earned == pytest.approx(best, rel=0.25)
