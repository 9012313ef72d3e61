"""UCRL3's ends lie on a fixed grid, so that a stored agent goes on exactly."""

import numpy as np
import pytest

from driftrl.agents.ucrl.belief.time_uniform import _end


def test_an_end_is_the_first_notch_that_is_ruled_out():
    rng = np.random.default_rng(0)
    for _ in range(300):
        visits, side = int(10 ** rng.uniform(0, 5)), rng.choice([-1.0, 1.0])
        share = rng.choice([0, 1, visits - 1, visits, rng.integers(visits + 1)]) / visits
        rate, beta_squared = 10 ** rng.uniform(-2, 2) * rng.uniform(1, 2, 2) / visits
        notches = np.linspace(share, _end(share, side, rate, 1e300), 2**16 + 1)[1:-1]
        with np.errstate(all="ignore"):
            proxy = (0.5 - notches) / np.log(1 / notches - 1)
        is_variance = (abs(notches - 0.5) < 1e-6) | ((side > 0) & (notches > 0.5))
        proxy = np.where(is_variance, notches * (1 - notches), proxy)
        ruled_out = notches[(notches - share) ** 2 > beta_squared * proxy]
        expected = ruled_out[0] if len(ruled_out) else _end(share, side, rate, 1e300)
        assert _end(share, side, rate, beta_squared) == pytest.approx(expected, abs=1e-12)
