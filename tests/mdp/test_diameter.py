import numpy as np
import pytest
from support import models

import driftrl.mdp.diameter as module
from driftrl.core.errors import InputError
from driftrl.mdp.diameter import diameter, diameter_of_rows
from driftrl.mdp.model import MDP


@pytest.fixture(params=["compiled", "general"])
def each_method(request, monkeypatch):
    if request.param == "general":
        monkeypatch.setattr(module, "_MAX_DENSE_STATES", 0)


@pytest.mark.usefixtures("each_method")
@pytest.mark.parametrize(("size", "published"), [(6, 14.72), (12, 34.72), (20, 61.39)])
def test_river_swim(size, published):
    assert diameter(models.river_swim(size)) == pytest.approx(published, abs=0.005)


@pytest.mark.usefixtures("each_method")
@pytest.mark.parametrize("rare", [1, 1e-6, 1e-18])
def test_random_models_against_every_policy(rare):
    for seed in range(30):
        mdp = models.random_small(seed, rare, 4)
        assert diameter(mdp) == pytest.approx(models.brute_force_diameter(mdp), rel=1e-9)


def test_one_state_and_a_trap():
    assert diameter(MDP([[[1]]], [[0]])) == 0
    assert diameter(MDP([[[0, 1]], [[0, 1]]], [[0], [0]])) == np.inf


def test_raw_rows_with_zeros_repeats_and_spare_room():
    starts, next_state = np.array([0, 3, 3, 5, 6]), np.array([1, 0, 1, 0, 1, 0, -9])
    probability = np.array([0.1, 0.8, 0.1, 0, 1, 1, np.nan])
    assert diameter_of_rows(2, 2, starts, next_state, probability) == pytest.approx(5)
    probability[:3] = 0, 1, 0
    assert diameter_of_rows(2, 2, starts, next_state, probability) == np.inf


def test_large_models():
    assert diameter(models.ring(320)) == pytest.approx(319)
    assert diameter(models.grid(18, 0)) == pytest.approx(34)


def test_too_many_states_are_refused():
    with pytest.raises(InputError, match="50,000, above the limit"):
        diameter(models.ring(50_000))
