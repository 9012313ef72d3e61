"""SCAL+'s bonus by hand, and its plans against the exact solver and a linear program."""

import numpy as np
import pytest
from scipy.optimize import linprog
from support.learners import build, dense_weights, random_model, random_steps, remember, replan

import driftrl
from driftrl.agents.contract import kernels

S, A = 5, 3


def planned(span, seed):
    """A learner that has planned, its gain, and the rows and rewards that it planned on."""
    rng, learner = np.random.default_rng(seed), build("scal-plus", S, A, span=span)
    inner = remember(learner.inner, random_steps(rng, *random_model(rng, S, A), 3000))
    inner.memory.now[0] = 10**18  # which asks for an accuracy of 1e-9
    gain, weights = replan(inner), dense_weights(inner.memory.counts)
    weights[:, 0] += 1
    rows = weights / weights.sum(axis=1, keepdims=True)
    return learner._replace(inner=inner), gain, rows.reshape(S, A, S), inner.planner.rewards


def test_the_bonus_is_that_of_the_authors_code():
    # ln(6·S·A·N/δ) = 16 at N = 400, so β = 1/5.
    inner = build("scal-plus", 2, 2, span=3, delta=6 * 4 * 400 / np.exp(16)).inner
    inner = remember(inner, [(1, 0.25, 1)] * 400 + [(2, 0.25, 1)])
    replan(inner)
    capped = 3 * 2 + 1
    expected = [1 + capped, 0.25 + 3 * (1 / 5 + 1 / 401) + 1 / 5, 0.25 + capped, 1 + capped]
    assert inner.planner.rewards.ravel() == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_under_a_loose_bound_it_solves_its_model(seed):
    learner, gain, rows, rewards = planned(5.0, seed)
    assert not learner.inner.planner.detours["chance"].any()
    assert gain == pytest.approx(driftrl.solve(driftrl.MDP(rows, rewards)).gain[0], abs=1e-7)


@pytest.mark.parametrize("seed", range(3))
def test_under_a_tight_bound_its_mixed_policy_earns_the_best_gain_within_it(seed):
    span = 0.05
    learner, gain, rows, rewards = planned(span, seed)
    planner, states = learner.inner.planner, np.arange(S)
    chance, detour = planner.detours["chance"], planner.detours["action"]
    best = planner.action_values.argmax(axis=1)
    assert 0 < chance.max() <= 1
    mixed = (1 - chance[:, None]) * rows[states, best] + chance[:, None] * rows[states, detour]
    paid = (1 - chance) * rewards[states, best]
    exact = driftrl.solve(driftrl.MDP(mixed[:, None], paid[:, None]))
    assert (exact.gain[0], np.ptp(exact.bias)) == pytest.approx((gain, span), abs=1e-6)
    # The largest g with g + h ≤ r + P·h for some policy, and 0 ≤ h ≤ the span.
    most = max(
        -linprog(
            [-1, *np.zeros(S)],
            np.column_stack([np.ones(S), np.eye(S) - rows[states, policy]]),
            rewards[states, policy],
            bounds=[(None, None), *[(0, span)] * S],
        ).fun
        for policy in np.ndindex(*[A] * S)
    )
    assert gain == pytest.approx(most, abs=1e-6)


def test_it_draws_the_detour_as_often_as_planned_and_respects_a_veto():
    learner, *_ = planned(0.05, 0)
    anything = np.ones(A, bool)
    kernels.act(learner, 0, anything)
    detours, choices = learner.inner.planner.detours, learner.inner.episode.choices
    state = np.flatnonzero(detours["action"] != choices["action"]).tolist()[0]
    action, chance = detours["action"][state], 0.3
    detours["chance"][state] = chance
    drawn = [kernels.act(learner, state, anything) == action for _ in range(4000)]
    assert np.mean(drawn) == pytest.approx(chance, abs=0.03)
    assert action not in {kernels.act(learner, state, np.arange(A) != action) for _ in range(100)}


def test_it_learns_and_is_told_only_the_diameter():
    agents = ["scal-plus", "scal-plus:span=1,confidence_scale=0.01"]
    told, given = driftrl.compare("switching:changes=0", agents, horizon=100_000, seeds=2)
    assert (list(told.runs[0].told), given.runs[0].told) == (["diameter"], {})
    assert given.score > 0.95
    assert told.score > 0.5
