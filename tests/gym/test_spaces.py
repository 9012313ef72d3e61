import itertools

import numpy as np
import pytest
from gymnasium.spaces import Discrete, MultiDiscrete, Tuple

from driftrl import InputError
from driftrl.gym import Numbering

SPACES = [
    (Discrete(3, start=-1), 3),
    (MultiDiscrete([[2, 3], [1, 2]], start=[[5, -1], [0, 1]]), 12),
    (Tuple([Discrete(2, start=1), Tuple([MultiDiscrete([2, 3]), Discrete(2)])]), 24),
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
