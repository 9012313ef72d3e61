import itertools

import numpy as np
import pytest

from driftrl import Bins, InputError


def test_a_cut_opens_its_bin_and_the_ends_take_the_rest():
    readings = [-np.inf, -5, 24.9, 25, np.float32(50), np.int64(100), np.inf]
    bins = Bins.even(0, 100, 4)
    assert list(map(bins, readings)) == bins(readings).tolist() == [0, 0, 0, 1, 2, 3, 3]


def test_a_product_numbers_every_combination_once():
    bins = Bins([1, 2]) * Bins([1], [1, 2, 3])
    states = [bins(*each) for each in itertools.product(range(3), range(2), range(4))]
    assert states == list(range(bins.n_states))


def test_quantiles_share_the_samples_and_survive_ties():
    samples = np.random.default_rng(0).exponential(size=1000)
    assert np.bincount(Bins.quantiles(samples, 5)(samples)).tolist() == [200] * 5
    assert Bins.quantiles([0] * 9 + [7], 4).cuts == ((7.0,),)
    assert Bins.quantiles([3, 3], 4).n_states == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Bins([1], [1])(0, np.nan), "reading 2 is NaN"),
        (lambda: Bins([1])(None), "missing"),
        (lambda: Bins([1])([0, np.nan]), "NaN"),
        (lambda: Bins([1])(0, 0), "expected 1"),
        (lambda: Bins([2, 1]), "increase"),
        (lambda: Bins(1, 2), "a list"),
        (lambda: Bins.even(1, 1, 3), "low < high"),
        (lambda: Bins.quantiles([1, np.nan], 2), "NaN"),
        (lambda: Bins(*[[0]] * 30), "limit"),
    ],
)
def test_mistakes_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()
