import numpy as np
import pytest
from support import models

from driftrl.mdp.gains import table_gains
from driftrl.mdp.model import MDP
from driftrl.mdp.solver import solve


@pytest.mark.parametrize("size", [10, 100, 160])
def test_drift_on_a_shared_layout(size):
    rng, weight = np.random.default_rng(size), np.linspace(0, 1, 40)[:, None]
    first, last = rng.dirichlet(np.full(size, 0.1), (2, 3 * size)).reshape(2, -1)
    probability = first + weight * (last - first)
    rewards = rng.normal(size=3 * size) + weight * rng.normal(size=3 * size)
    layout = np.arange(3 * size + 1)[None] * size, np.tile(np.arange(size), 3 * size)[None]
    gains = table_gains(*layout, probability, rewards, 3, 1)
    expected = [
        solve(MDP(rows.reshape(size, 3, size), means.reshape(size, 3))).gain[1]
        for rows, means in zip(probability, rewards, strict=True)
    ]
    assert gains == pytest.approx(expected, rel=0, abs=1e-9)


def test_a_gain_too_faint_for_the_compiled_loop():
    mdp = models.lock(20)
    arrays = mdp.starts, mdp.next_state, mdp.probability, mdp.rewards.ravel()
    # With staying as the first action, the search starts from the policy that never tries.
    assert table_gains(*(array[None] for array in arrays), 2, 0) == pytest.approx([1])


@pytest.mark.parametrize("rare", [1, 1e-12])
def test_unrelated_models_with_their_own_layouts(rare):
    candidates = (models.random_small(seed, rare) for seed in range(400))
    table = [mdp for mdp in candidates if mdp.allowed.shape == (4, 2)]
    next_state, probability = np.zeros((len(table), 16), np.int64), np.zeros((len(table), 16))
    for row, mdp in enumerate(table):
        next_state[row, : mdp.starts[-1]] = mdp.next_state
        probability[row, : mdp.starts[-1]] = mdp.probability
    starts = np.array([mdp.starts for mdp in table])
    rewards = np.array([mdp.rewards.ravel() for mdp in table])
    gains = table_gains(starts, next_state, probability, rewards, 2, 3)
    assert gains == pytest.approx([models.brute_force_gain(mdp)[3] for mdp in table], abs=1e-9)
    assert (rewards == [mdp.rewards.ravel() for mdp in table]).all()
