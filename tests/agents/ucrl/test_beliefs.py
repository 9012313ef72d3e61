"""The UCRL3, KL and posterior beliefs, against their definitions."""

import numpy as np
import pytest
from scipy import stats
from scipy.optimize import linprog
from scipy.special import rel_entr
from support.learners import build, dense_box, dense_weights

import driftrl
from driftrl.agents.contract.learner import with_room
from driftrl.agents.ucrl.maxima.kl_ball import max_over_kl_ball
from driftrl.agents.ucrl.maxima.ranking import Ranking
from driftrl.agents.ucrl.memory.contract import Outlook

pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered in scalar")
PLAIN, WIDENED = Outlook(5000.0, 1.0, 0.0, 0.0), Outlook(5000.0, 0.01, 0.02, 0.03)


def taught(spec, weights, values):
    """A learner whose pair 0 has these fractional counts, and rewards of 0.2 and 0.4 equally."""
    learner = build(spec, len(weights), 2)
    for state in np.flatnonzero(weights):
        for reward in (0.2, 0.4):
            learner.memory.counts.add(0, reward, int(state), weights[state] / 2)
            learner = with_room(learner)
    ranking = Ranking.new(len(weights))
    ranking.values[:] = values
    ranking.update()
    return learner, learner.memory.counts, ranking


def cases(count, most_states=12):
    for seed in range(count):
        rng = np.random.default_rng(seed)
        size = int(rng.integers(2, most_states + 1))
        weights = rng.uniform(0.05, 1, size) * (rng.random(size) < 0.4)
        weights[rng.integers(size)] = 1
        values = rng.normal(0, 3, size) if seed % 3 else rng.integers(-1, 2, size)
        yield weights * 10 ** rng.uniform(0, 4), 1.0 * values


def best_in_kl_ball(shares, values, radius):
    """Cutting planes: a linear program in q and x, where tangents hold each x below ln(q/p̂)."""
    size, seen = len(shares), shares > 0
    pick, unit = np.eye(size)[seen], np.eye(seen.sum())
    rows, limits, point = [np.r_[np.zeros(size), -shares[seen]]], [radius], shares
    for _ in range(200):
        touch = np.maximum(point[seen], 1e-9)
        rows += list(np.c_[-pick / touch[:, None], unit])
        limits += list(np.log(touch / shares[seen]) - 1)
        point = linprog(
            np.r_[-values, np.zeros(len(unit))],
            A_ub=rows,
            b_ub=limits,
            A_eq=[np.r_[np.ones(size), np.zeros(len(unit))]],
            b_eq=[1],
            bounds=[(0, 1)] * size + [(None, None)] * len(unit),
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
        ).x[:size]
        if rel_entr(shares, point).sum() < radius + 1e-8:
            return point @ values
    raise AssertionError("the reference did not converge")


@pytest.mark.parametrize("radius", [1e-4, 0.01, 0.3, 2.0])
def test_the_kl_maximum_agrees_with_a_general_optimiser(radius):
    for weights, values in cases(15):
        _, counts, ranking = taught("kl-ucrl", weights, values)
        expected = best_in_kl_ball(weights / weights.sum(), values, radius)
        assert max_over_kl_ball(counts, 0, radius, ranking) == pytest.approx(expected, abs=1e-5)


def test_the_kl_maximum_at_extreme_radii():
    for weights, values in cases(25):
        _, counts, ranking = taught("kl-ucrl", weights, values)
        mean = weights @ values / weights.sum()
        assert max_over_kl_ball(counts, 0, 1e-14, ranking) == pytest.approx(mean, abs=1e-5)
        assert max_over_kl_ball(counts, 0, 1e4, ranking) == pytest.approx(values.max())


@pytest.mark.parametrize("outlook", [PLAIN, WIDENED])
@pytest.mark.parametrize(("spec", "time"), [("kl-ucrl", 5000), ("kl-ucrl:horizon=99999", 99999)])
def test_the_kl_radii(outlook, spec, time):
    learner, counts, ranking = taught(spec, np.array([700.5, 0, 300]), [0, 2, 1])
    reward = learner.belief.prepare(counts, 0, outlook, learner.random)
    log_time, delta = np.log(time), 0.05 * outlook.delta_share
    base = np.log(2 * np.e * 9 * 2 * log_time / delta)
    radius = 3 * (base + np.log(base + 1 / log_time) * (1 + 1 / (base + 1 / log_time))) / 1000.5
    bonus = np.sqrt(np.log(4 * 6 * log_time / delta) / 1.99 / 1000.5)
    assert reward == pytest.approx(0.3 + bonus + outlook.reward_widening)
    assert learner.belief.next_value(counts, 0, ranking) == pytest.approx(
        max_over_kl_ball(counts, 0, radius, ranking) + outlook.transition_widening
    )


@pytest.mark.parametrize("outlook", [PLAIN, WIDENED])
def test_the_ucrl3_intervals_are_those_found_on_a_grid(outlook):
    q = np.linspace(1e-9, 1 - 1e-9, 50_000)
    g = (0.5 - q) / np.log(1 / q - 1)
    for weights, values in cases(15):
        learner, counts, _ = taught("ucrl3", weights, values)
        reward = learner.belief.prepare(counts, 0, outlook, learner.random)
        n, size = weights.sum(), len(weights)
        delta = 0.05 * outlook.delta_share / (size * 2 * (3 + 3 * size))
        beta = np.sqrt(2 * (1 + 1 / n) * np.log(np.sqrt(n + 1) / delta) / n)
        ell = 1.12 * np.log(np.log(1.12 * n) * np.log(1.12**2 * n) / np.log(1.12) ** 2 / delta)
        bonus = min(beta / 2, np.sqrt(2 * 0.01 * ell / n) + 7 * ell / (3 * n))
        assert reward == pytest.approx(min(1, 0.3 + bonus + outlook.reward_widening))
        for share, *ends in zip(weights / n, *dense_box(counts, 0), strict=True):
            inside = q[
                (np.abs(share - q) <= np.sqrt(2 * q * (1 - q) * ell / n) + ell / (3 * n))
                & (q - share <= beta * np.sqrt(np.where(q < 0.5, g, q * (1 - q))))
                & (share - q <= beta * np.sqrt(g))
            ]
            expected = inside[[0, -1]] + outlook.transition_widening * np.array([-1, 1])
            assert ends == pytest.approx(np.clip(expected, 0, 1), abs=5e-5)


def test_the_ucrl3_maximum_agrees_with_growing_the_support_by_linear_programs():
    added = set()
    for weights, values in cases(60, most_states=40):
        learner, counts, ranking = taught("ucrl3", weights, values)
        counts.add(1, 0.0, 0, 1e9)  # An earlier plan's largest count must not linger.
        for pair in (0, 1):
            learner.belief.prepare(counts, pair, PLAIN, learner.random)
        counts.clear_pair(1)
        for pair in (0, 1):
            learner.belief.prepare(counts, pair, PLAIN, learner.random)
        box, lift = np.column_stack(dense_box(counts, 0)), values - values.min()

        def most(states, box=box, lift=lift):
            return -linprog(-lift * states, A_ub=[1.0 * states], b_ub=[1], bounds=box).fun

        support, waiting = weights > 0, list(ranking.order)
        kappa = 10 * lift.max() * support.sum() / weights.sum() ** (2 / 3)
        support[waiting.pop(0)] = True
        while waiting and most(~support) >= min(kappa, most(support)):
            support[waiting.pop(0)] = True
        added.add(int(support.sum() - (weights > 0).sum()))
        found = learner.belief.next_value(counts, 0, ranking)
        assert found == pytest.approx(values.min() + most(support), abs=1e-6)
    assert len(added) > 3


@pytest.mark.parametrize(
    ("spec", "prior", "reward_prior", "sharpness"),
    [("psrl", 1, 1, 1), ("psrl:prior=1/S,reward_prior=0.5,sharpness=3", 0.2, 0.5, 3)],
)
def test_posterior_draws_have_the_posterior_laws(spec, prior, reward_prior, sharpness):
    weights, values = np.array([0, 2.5, 0, 0.25, 4]), np.array([1, 1, 0, 0, 1])
    learner, counts, ranking = taught(spec, weights, values)
    belief = learner.belief
    rewards, chances = np.transpose(
        [
            (
                belief.prepare(counts, 0, PLAIN, learner.random),
                belief.next_value(counts, 0, ranking),
            )
            for _ in range(2000)
        ]
    )
    shapes, total = prior + sharpness * dense_weights(counts)[0], sharpness * weights.sum()
    reward_law = stats.beta(reward_prior + 0.3 * total, reward_prior + 0.7 * total)
    assert stats.kstest(rewards, reward_law.cdf).pvalue > 1e-3
    assert (
        stats.kstest(chances, stats.beta(shapes @ values, shapes @ (1 - values)).cdf).pvalue > 1e-3
    )


def test_a_vanishing_prior_draws_one_successor():
    learner, counts, ranking = taught("psrl:prior=1e-6", np.zeros(3), [0, 1, 2])
    found = set()
    for _ in range(50):
        learner.belief.prepare(counts, 0, PLAIN, learner.random)
        found.add(round(learner.belief.next_value(counts, 0, ranking), 6))
    assert found == {0, 1, 2}


def test_a_dense_draw_too_large_is_refused():
    with pytest.raises(driftrl.InputError, match="states² × actions"):
        driftrl.make_agent("psrl", 50_000, 2)


@pytest.mark.parametrize(
    ("spec", "mean", "error"),
    [
        ("psrl", 181, 45),
        ("ucrl3:trust_repeats=true,adaptive_support=false", 553, 60),
        ("ucrl3", 1627, 60),
    ],
)
def test_the_regret_is_the_peers(spec, mean, error):
    """statisticalrl 2.2507 on 10 seeds; for plain `ucrl3`, with its rule for p̂ = 1 taken out."""
    env = driftrl.make_env("riverswim:left_reward=0.005,noise=none")
    results = driftrl.compare(
        env, [spec], horizon=100_000, seeds=30, oracle=False, gain_regret=True
    )
    ours = results[spec].estimate("gain_regret")
    assert abs(ours.mean - mean) < 3 * np.hypot(error, ours.margin / 2)
    assert not any(run.notes for run in results[spec].runs)
