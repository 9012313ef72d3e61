import numpy as np
import pytest

from driftrl.report.slopes import log_slope

X = np.array([1.0, 10.0, 30.0, 1000.0])


def test_a_power_law_gives_its_exponent_whatever_each_seeds_scale():
    assert log_slope(X, np.outer([1, 5, 0.1], X ** (2 / 3))) == pytest.approx((2 / 3, 0), abs=1e-9)


def test_the_interval_covers_the_true_slope_95_times_in_100():
    random = np.random.default_rng(0)
    draws = (np.sqrt(X) * random.lognormal(0, 0.3, (10, 4)) for _ in range(1000))
    intervals = (log_slope(X, samples).interval for samples in draws)
    assert 925 < sum(low < 0.5 < high for low, high in intervals) < 975


def test_one_seed_has_no_interval_and_a_negative_mean_no_slope():
    assert log_slope(X, X[None]) == (pytest.approx(1), None)
    assert log_slope(X, X[None] - 2) == (None, None)
