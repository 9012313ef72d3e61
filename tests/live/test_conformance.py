import itertools
import random

import pytest

import driftrl
from driftrl.agents.recipes.registry import RECIPES

LIVE = [name for name, recipe in RECIPES.items() if recipe.can_go_live]


@pytest.mark.parametrize("name", [*LIVE, "discount+hoeffding", "detect+hoeffding"])
def test_every_agent_conforms(name):
    try:
        driftrl.make_agent(name, 2, 2)
        told = {}
    except driftrl.InputError:
        family = "cell-sleep" if name == "rule" else "periodic:period=4"
        told = {"env": driftrl.make_env(family), "horizon": 1000}
    driftrl.check_agent(name, **told)


class Superstitious(driftrl.Agent):
    def act(self, *arguments, **keywords):
        random.random()
        return super().act(*arguments, **keywords)


class Reckless(driftrl.Agent):
    def act(self, state, allowed=None, explore=True):
        return (super().act(state, allowed, explore) + 1) % self.n_actions


class Deaf(driftrl.Agent):
    def act(self, state, allowed=None, explore=True):
        return super().act(state)


class Clipping(driftrl.Agent):
    def observe(self, state, action, reward, next_state):
        super().observe(state, action, min(reward, self.reward_range[1]), next_state)


class Hasty(driftrl.Agent):
    def observe(self, *step):
        super().act(0)
        super().observe(*step)


class Forgetful(driftrl.Agent):
    def save(self, path):
        driftrl.make_agent("q-learning", *self.allowed.shape, allowed=self.allowed).save(path)


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        (Superstitious, "seeding: used a global generator"),
        (Reckless, "forbidden actions: took forbidden action"),
        (Deaf, "veto: took action"),
        (Clipping, "reward range: observe.* raised no ValueError"),
        (Hasty, "bad input: refused calls changed"),
        (Forgetful, "save and resume: the loaded agent"),
    ],
)
def test_a_broken_agent_fails(broken, message):
    def make(**settings):
        agent = driftrl.make_agent("q-learning", **settings)
        agent.__class__ = broken
        return agent

    with pytest.raises(AssertionError, match=message):
        driftrl.check_agent(make)


def test_an_ignored_seed_fails_unless_skipped():
    seeds = itertools.count()

    def make(seed, **settings):
        return driftrl.make_agent("q-learning", seed=next(seeds), **settings)

    with pytest.raises(AssertionError, match="seeding: two agents"):
        driftrl.check_agent(make)
    driftrl.check_agent(make, skip=["seeding", "bad input"])
