"""A user's mistake in a part gets a short error, with its cause and its line."""

import inspect
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest

import driftrl
from driftrl.jit.compile import kernel
from driftrl.parts import compiled, part


def unmarked(value):
    return value


@compiled
def median(values):
    return np.sort(values)[1]  # in a helper


@part
class Faulty(NamedTuple):
    values: np.ndarray
    count: int

    def allocates(self):
        return np.zeros(3)[0]

    def adds_arrays(self):
        return (self.values + 1)[0]

    def sorts(self):
        return median(self.values)

    def misspells(self):
        return self.valus[0]

    def calls_python(self):
        return unmarked(1)

    def overindexes(self):
        return self.values[0, 0]

    def assigns(self):
        self.count += 1


@pytest.mark.parametrize(
    ("call", "cause", "source"),
    [
        (lambda it: it.allocates(), "makes or copies an array", "return np.zeros(3)[0]"),
        (lambda it: it.adds_arrays(), "makes or copies an array", "return (self.values + 1)[0]"),
        (lambda it: it.sorts(), "makes or copies", "return np.sort(values)[1]  # in a helper"),
        (lambda it: it.misspells(), "no field or method called valus", "return self.valus[0]"),
        (lambda it: it.calls_python(), "cannot use unmarked", "return unmarked(1)"),
        (lambda it: it.overindexes(), "with 2 indices", "return self.values[0, 0]"),
    ],
)
def test_the_cause_and_the_line_are_named(call, cause, source):
    with pytest.raises(driftrl.InputError, match=cause) as caught:
        kernel(call)(Faulty(np.zeros(3), 0))
    lines = [each.strip() for each in inspect.getsource(inspect.getmodule(Faulty)).splitlines()]
    place = f"  {__file__}, line {lines.index(source) + 1}: {source}"
    assert str(caught.value).splitlines()[1:] == [place]


def test_assigning_to_a_field_is_explained():
    with pytest.raises(driftrl.InputError, match="Faulty assigns to its field count"):
        kernel(lambda it: it.assigns())(Faulty(np.zeros(3), 0))


@part
class Unfinished(NamedTuple):
    def act(self, state, allowed):
        return 0

    def observe(self, state, action, reward, next_state):
        pass


@part
class Deaf(NamedTuple):
    def act(self, state):
        return 0


@pytest.mark.parametrize(
    ("agent", "wanted", "definition"),
    [
        (Unfinished, "needs the method advance(self, steps)", Unfinished),
        (Deaf, "must be act(self, state, allowed)", Deaf.act),
        (driftrl.pairing(Deaf, "hoeffding"), "needs a field called counts", Deaf),
    ],
)
def test_a_gap_in_the_contract_is_named(agent, wanted, definition):
    with pytest.raises(driftrl.InputError) as caught:
        driftrl.make_agent(agent, n_states=2, n_actions=2, reward_range=(0, 1))
    cause, place = str(caught.value).splitlines()
    assert wanted in cause
    assert place == f"  {__file__}, line {inspect.getsourcelines(definition)[1]}"


@part
class Stubborn(NamedTuple):
    action: int = 0
    full: bool = False

    def act(self, state, allowed):
        return self.action

    def observe(self, state, action, reward, next_state):
        pass

    def advance(self, steps):
        pass

    def is_full(self):
        return self.full


@pytest.mark.parametrize("action", [-1, 1, 2, 10**9])
def test_an_action_that_is_not_allowed_stops_the_run(action):
    model = driftrl.MDP([[[1], [1]]], [[0, 1]], [[True, False]])
    env, agent = driftrl.Environment([model], [0]), partial(Stubborn, action=action)
    with pytest.raises(driftrl.InputError, match="not an allowed action"):
        driftrl.compare(env, [agent], seeds=1, oracle=False)


def test_a_full_agent_that_cannot_grow_stops_the_run():
    with pytest.raises(driftrl.InputError, match="Stubborn is full"):
        driftrl.compare("riverswim", [partial(Stubborn, full=True)], seeds=1, oracle=False)
