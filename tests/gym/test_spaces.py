import itertools

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple

from driftrl import InputError
from driftrl.gym import Numbering, run

SPACES = [
    (Discrete(3, start=-1), 3),
    (MultiDiscrete([[2, 3], [1, 2]], start=[[5, -1], [0, 1]]), 12),
    (Tuple([Discrete(2, start=1), Tuple([MultiDiscrete([2, 3]), Discrete(2)])]), 24),
    (MultiBinary([2, 2]), 16),
    (Dict(door=Discrete(3, start=4), lamps=MultiBinary(2), more=Dict(key=Discrete(2))), 24),
]


@pytest.mark.parametrize(("space", "count"), SPACES)
def test_every_number_has_its_own_element(space, count):
    numbering = Numbering(space)
    elements = [numbering.element(number) for number in range(count)]
    assert numbering.count == count
    assert all(element in space for element in elements)
    assert [numbering.number(element) for element in elements] == list(range(count))


def test_masks_of_the_parts_multiply():
    numbering = Numbering(MultiDiscrete([2, 3]), "action")
    masks = np.int8([0, 1]), np.int8([1, 0, 1])
    expected = [bool(first and second) for first, second in itertools.product(*masks)]
    assert numbering.mask(masks).tolist() == numbering.mask(expected).tolist() == expected
    with pytest.raises(InputError, match="does not fit"):
        numbering.mask(masks[:1])


def test_a_mask_allows_just_what_gymnasium_samples_under_it():
    space = Dict(seed=0, a=Discrete(3), b=MultiBinary(3), c=Tuple([Discrete(2), Discrete(2)]))
    mask = {"b": np.int8([1, 2, 0]), "a": np.int8([1, 0, 1]), "c": (None, np.int8([0, 1]))}
    numbering = Numbering(space, "action")
    sampled = {numbering.number(space.sample(mask)) for _ in range(200)}
    assert set(np.flatnonzero(numbering.mask(mask))) == sampled


def test_an_agent_learns_with_dictionaries_for_observations_and_actions():
    class Echo(gymnasium.Env):
        observation_space = action_space = Dict(lamps=MultiBinary(1), dial=Discrete(2))

        def reset(self, *, seed=None, options=None):
            self.observation_space.seed(seed)
            self.shown = self.observation_space.sample()
            return self.shown, {}

        def step(self, action):
            reward, self.shown = action == self.shown, self.observation_space.sample()
            return self.shown, float(reward), False, False, {}

    agent, _ = run(Echo(), "q-learning:epsilon=1", steps=2000, reward_range=(0, 1))
    assert agent.policy.tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    ("space", "wrapper"),
    [
        (Box(0, 1, (2,)), "Discretize"),
        (Box(0, np.inf, (2,)), "Transform"),
        (Dict(speed=Box(0, 1, (2,))), "Transform"),
        (Text(3), "Transform"),
    ],
)
def test_a_refusal_names_a_wrapper_that_takes_the_space(space, wrapper):
    with pytest.raises(InputError, match=f"{wrapper}Observation"):
        Numbering(space)
