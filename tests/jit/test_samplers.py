import numpy as np
import pytest
from scipy import stats

from driftrl.core.seeds import Stream
from driftrl.jit.compile import kernel
from driftrl.jit.random import new_random
from driftrl.jit.samplers import beta, gamma, gammas, normal


@kernel
def fill(random, first, second, values):
    for index in range(len(values)):
        if first == 0:
            values[index] = normal(random)
        else:
            values[index] = beta(random, first, second) if second else gamma(random, first)


def draws(count, first=0.0, second=0.0):
    values = np.empty(count)
    fill(new_random(1, Stream.AGENT), first, second, values)
    return values


@pytest.mark.parametrize(("shape", "law"), [(0.0, stats.norm), (1.0, stats.expon)])
def test_the_ziggurats_are_right_in_every_layer_and_the_tails(shape, law):
    tail = np.array([1e-5, 3e-5, 1e-4, 3e-4])
    levels = np.r_[0, tail, np.linspace(0.001, 0.999, 500), 1 - tail[::-1], 1]
    found, _ = np.histogram(draws(4_000_000, shape), law.ppf(levels))
    expected = np.diff(levels) * found.sum()
    assert stats.chisquare(found, expected).pvalue > 1e-3
    assert (np.abs(found - expected) < 4.5 * np.sqrt(expected)).all()


@pytest.mark.parametrize("shape", [0.02, 0.1, 0.9, 1.001, 2.0, 7.5, 1e6])
def test_gamma_draws(shape):
    assert stats.kstest(draws(100_000, shape), stats.gamma(shape).cdf).pvalue > 1e-3


@pytest.mark.parametrize("shapes", [(1.0, 1.0), (0.3, 0.5), (3.5, 1.0), (900.0, 40.0)])
def test_beta_draws(shapes):
    assert stats.kstest(draws(100_000, *shapes), stats.beta(*shapes).cdf).pvalue > 1e-3


def test_beta_keeps_its_mean_when_both_gammas_underflow():
    assert draws(100_000, 1e-6, 3e-6).mean() == pytest.approx(0.25, abs=0.006)


def test_a_row_of_draws_is_the_same_as_one_at_a_time():
    shapes = np.random.default_rng(0).choice([1.0, 1.0, 0.4, 3.0], 2000)
    together, apart, row = *(new_random(1, Stream.AGENT) for _ in range(2)), shapes.copy()
    one, total = kernel(gamma), kernel(gammas)(together, row)
    assert row.tolist() == pytest.approx([one(apart, shape) for shape in shapes], 1e-12)
    assert (total, together[0]) == (pytest.approx(row.sum()), apart[0])
