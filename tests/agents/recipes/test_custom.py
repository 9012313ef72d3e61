"""Users' own agents and parts, and pairings by name."""

import sys
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

import driftrl
from driftrl.agents.recipes.registry import recipe_for
from driftrl.parts import Task, part


class Constant:
    def __init__(self, action=0):
        self.action = action

    def act(self, state):
        return self.action

    def observe(self, state, action, reward, next_state):
        pass


class Dice(Constant):
    def __init__(self, allowed, seed):
        self.allowed, self.random = allowed, np.random.default_rng(seed)

    def act(self, state):
        return self.random.choice(np.flatnonzero(self.allowed[state]))


class Unseeded(Dice):
    def __init__(self, allowed):
        super().__init__(allowed, None)


def trajectory(env, agent, **options):
    results = driftrl.compare(env, [agent], seeds=1, horizon=1000, trajectories=True, **options)
    return results.runs[0].trajectory


def test_a_python_agent_meets_the_same_path_noise_and_oracle():
    class Wrapped:
        def __init__(self, n_states, n_actions):
            inner = driftrl.make_agent("q-learning", n_states, n_actions, seed=0)
            self.act, self.observe = inner.act, inner.observe

    ours, theirs = driftrl.compare("drift", ["q-learning", Wrapped], seeds=1, horizon=3000).runs
    assert (theirs.agent, theirs.reward, theirs.regret) == ("Wrapped", ours.reward, ours.regret)


def test_a_python_agent_sees_rewards_in_their_own_units():
    seen = []

    class Listener(Constant):
        def observe(self, state, action, reward, next_state):
            seen.append(reward)

    trajectory(driftrl.MDP(np.ones((1, 2, 1)), [[-7.1, 3.0]]), Listener)
    driftrl.make_agent(Listener, 1, 2, reward_range=(-9, 9)).observe(0, 1, 0.3, 0)
    assert set(seen) == {-7.1, 0.3}


TOLD = []


@part
class Informed(NamedTuple):
    @staticmethod
    def new(variation_r, reward_range):
        TOLD.append((variation_r, reward_range))
        return Informed()


def test_what_is_told_about_rewards_is_in_the_units_that_they_arrive_in():
    def plain(variation_r, reward_range):
        TOLD.append((variation_r, reward_range))
        return Constant()

    models = [driftrl.MDP([[[1]]], [[reward]]) for reward in (-10, 0)]
    env = driftrl.Environment(models, [0, 1], reward_range=(-10, 30))
    for agent in (Informed, partial(Informed.new), driftrl.pairing("window", Informed), plain):
        # Informed is no learner and no belief, which shows only once it has been made.
        with suppress(driftrl.InputError):
            recipe_for(agent).build(Task("", env.allowed, (-10, 30), 0, env.informant(2, 0)))
        assert TOLD.pop() == ((10, (-10, 30)) if agent is plain else (0.25, (0, 1)))


def test_only_required_told_parameters_are_filled_in():
    class Curious(Constant):
        def __init__(self, changes, horizon=5):
            super().__init__(int(horizon == 5))

    run = driftrl.compare("switching", Curious, seeds=1, horizon=100, trajectories=True).runs[0]
    assert run.told == {"changes": 4}
    assert run.trajectory["action"].all()


def test_a_class_is_found_by_module_with_typed_parameters(tmp_path, monkeypatch):
    source = "class Mine:\n def __init__(s, arm: int): s.arm = arm\n act = lambda s, _: s.arm\n"
    (tmp_path / "my_arms.py").write_text(source + " observe = lambda *_: None\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    assert (trajectory("drift", "my_arms:Mine:arm=2")["action"] == 2).all()
    with pytest.raises(ValueError, match="Did you mean 'Mine'"):
        trajectory("drift", "my_arms:Mien")


@part
class Hollow(NamedTuple):
    scale: float = 1.0


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (partial(Constant, action=3), "chose 3 in state 0"),
        (partial(Constant, action=-1), "chose -1"),
        (partial(Constant, action=0.0), "chose 0.0"),
        (Constant(), "not an instance"),
        (lambda size: Constant(), "needs a value for size"),
        (lambda: None, "has no act method"),
        ("no_such_module:Agent", "No module named"),
        ("windwo+hoeffding", "Did you mean 'window'"),
        ("window+bernstein:widnow=3", "Did you mean 'window'"),
        ("window+bernstein:window=0", "window=0"),
        (driftrl.pairing("window", Hollow), "Hollow is no belief"),
    ],
)
def test_mistakes_are_named(agent, message):
    with pytest.raises(ValueError, match=message):
        trajectory("drift", agent)


@pytest.mark.parametrize(
    ("pairing", "published"),
    [
        ("everything+hoeffding:", "ucrl2:"),
        ("everything+bernstein:", "ucrl2b:"),
        ("window+hoeffding:window=200,", "sw-ucrl:window=200,"),
    ],
)
def test_a_published_agent_is_its_pairing(pairing, published):
    first, second = (
        trajectory("switching", f"{each}confidence_scale=0.001") for each in (pairing, published)
    )
    assert first["action"].tolist() == second["action"].tolist()


def test_the_conformance_suite_judges_plain_classes():
    driftrl.check_agent(Dice)
    with pytest.raises(AssertionError, match="seeding"):
        driftrl.check_agent(Unseeded)
    with pytest.raises(AssertionError, match="forbidden actions"):
        driftrl.check_agent(Constant)


def test_a_method_with_the_wrong_arguments_is_named():
    class Brief:
        def act(self, state):
            return 0

        def observe(self, reward):
            pass

    with pytest.raises(driftrl.InputError, match=r"observe\(state, action, reward, next_state\)"):
        driftrl.make_agent(Brief, 2, 2)
