import numpy as np
import pytest
from scipy.optimize import linprog

from driftrl.agents.contract.learner import with_room
from driftrl.agents.ucrl.maxima.inner_maxima import max_over_box, max_over_l1_ball
from driftrl.agents.ucrl.maxima.ranking import Ranking
from driftrl.agents.ucrl.memory.counts import Counts
from driftrl.jit.compile import kernel

TIGHT = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}
RADII = [0.0, 1e-6, 0.01, 0.125, 0.5, 1.0, 1.999, 2.0, 1e6]


@kernel
def over_ball(counts, radius, ranking):
    return max_over_l1_ball(counts, 0, radius, ranking)


@kernel
def over_box(counts, unseen_high, ranking):
    return max_over_box(counts, 0, unseen_high, ranking)


def cases(count=30):
    """One pair with some or all successors seen; every other case has tied values."""
    for seed in range(count):
        rng = np.random.default_rng(seed)
        size = int(rng.integers(1, 25))
        counts, weights = Counts.new(size, 1), np.zeros(size)
        for state in rng.permutation(size)[: rng.integers(1, size + 1)]:
            weights[state] = rng.integers(1, 50)
            counts.add(0, 0.0, int(state), weights[state])
            counts = with_room(counts)
        ranking = Ranking.new(size)
        ranking.values[:] = rng.integers(-1, 2, size) if seed % 2 else rng.normal(0, 3, size)
        ranking.update()
        yield counts, weights / weights.sum(), ranking


@pytest.mark.parametrize("radius", RADII)
def test_the_l1_maximum_agrees_with_a_linear_program(radius):
    for counts, shares, ranking in cases():
        # The variables are the mass added to each state, then the mass taken from it.
        values, ones = ranking.values, np.ones(len(shares))
        best = linprog(
            np.r_[-values, values],
            A_ub=[np.r_[ones, ones]],
            b_ub=[radius],
            A_eq=[np.r_[ones, -ones]],
            b_eq=[0],
            bounds=[(0, most) for most in np.r_[ones, shares]],
            options=TIGHT,
        )
        expected = shares @ values - best.fun
        assert over_ball(counts, radius, ranking) == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("radius", RADII)
def test_the_box_maximum_agrees_with_a_linear_program(radius):
    rng = np.random.default_rng(0)
    for counts, shares, ranking in cases():
        radii = radius * np.where(shares > 0, rng.uniform(0, 3, len(shares)), 1)
        low, high = np.clip(shares - radii, 0, 1), np.clip(shares + radii, 0, 1)
        for index in counts.row(0):
            entry = counts.entries[index]
            entry["low"], entry["high"] = low[entry["state"]], high[entry["state"]]
        best = linprog(
            -ranking.values,
            A_eq=[np.ones(len(shares))],
            b_eq=[1],
            bounds=np.c_[low, high],
            options=TIGHT,
        )
        assert over_box(counts, radius, ranking) == pytest.approx(-best.fun, abs=1e-8)


def test_an_unvisited_pair_may_lead_anywhere():
    counts, ranking = Counts.new(3, 1), Ranking.new(3)
    ranking.values[:] = -1, 4, 2
    ranking.update()
    assert over_ball(counts, 0.01, ranking) == over_box(counts, 1.0, ranking) == 4


@pytest.mark.parametrize("size", [1, 2, 17, 18, 45, 400])
def test_a_ranking_sorts_from_any_earlier_order(size):
    rng, ranking = np.random.default_rng(size), Ranking.new(size)
    for _ in range(3):
        ranking.values[:] = rng.integers(size, size=size)
        ranking.update()
        descending = np.sort(ranking.values)[::-1]
        assert np.array_equal(ranking.values[ranking.order], descending)
        assert np.array_equal(ranking.order[ranking.place], np.arange(size))
        assert np.array_equal(ranking.running_total[1:], descending.cumsum())
