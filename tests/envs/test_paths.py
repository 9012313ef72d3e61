import numpy as np
import pytest
from support.paths import SMALL_FAMILIES, dense_changes, dense_path, use_blocks_of

from driftrl import MDP, Environment, InputError, compare, diameter, make_env


@pytest.fixture(params=SMALL_FAMILIES)
def path(request, monkeypatch):
    use_blocks_of(monkeypatch, 8)
    return make_env(request.param).path(64, seed=1)


def test_variation_matches_dense_differences(path):
    changes = dense_changes(path)
    steps = np.flatnonzero(changes.max(axis=1) > 1e-12)
    assert path.variation == pytest.approx((*changes.sum(axis=0), len(steps)))
    assert path.change_steps().tolist() == steps.tolist()


def test_phase_variations_leave_out_changes_between_phases(path):
    first_steps = np.array([0, 1, 5, 16, 17, 48, 63])
    phases = np.split(dense_changes(path), first_steps[1:])
    expected = np.array([phase[1:].sum(axis=0) for phase in phases])
    assert path.phase_variations(first_steps) == pytest.approx(expected)


def test_average_model_is_the_mean_over_steps(path):
    transitions, rewards = dense_path(path)
    average = path.average_model()
    assert average.dense_transitions() == pytest.approx(transitions.mean(axis=0))
    assert average.rewards == pytest.approx(rewards.mean(axis=0))


def test_told_diameter_is_the_largest_finite_one(path):
    diameters = np.array([diameter(path.model(step)) for step in range(64)])
    assert path.diameter == pytest.approx(diameters[np.isfinite(diameters)].max())


def test_told_diameter_is_the_number_of_states_if_none_is_finite():
    assert make_env("cell-sleep", trace=[0, 0]).path().diameter == 8


@pytest.mark.parametrize("checkpoint_entries", [0, 2**18])
def test_walk_blocks_come_in_any_order(checkpoint_entries, monkeypatch):
    env = make_env("drift")
    whole = env.path(203, 5).block(0).tables
    use_blocks_of(monkeypatch, 4)
    monkeypatch.setattr("driftrl.envs.synthetic.walk._CHECKPOINT_ENTRIES", checkpoint_entries)
    path = env.path(203, 5)
    shuffled = np.random.default_rng(0).integers(path.n_blocks, size=150).tolist()
    for index in [*shuffled, *reversed(range(path.n_blocks))]:
        block = path.block(index)
        used = [block.table_before, *block.table_of_step]
        same = slice(block.first_step, block.first_step + len(used))
        assert np.array_equal(block.tables.probability[used], whole.probability[same])
        assert np.array_equal(block.tables.mean_reward[used], whole.mean_reward[same])


@pytest.mark.parametrize("spec", SMALL_FAMILIES)
def test_models_built_block_by_block_are_the_same(spec, monkeypatch):
    expected, variation = dense_path(make_env(spec).path(60)), make_env(spec).variation(60)
    monkeypatch.setattr("driftrl.envs.scheduled._MOST_ENTRIES", 1)
    monkeypatch.setattr("driftrl.envs.path._MOST_CHANGES_KEPT", 0)
    np.testing.assert_equal(dense_path(make_env(spec).path(60)), expected)
    assert make_env(spec).variation(60) == variation


@pytest.mark.parametrize("noise", ["none", "bernoulli"])
def test_sampled_outcomes_have_their_frequencies(noise):
    next_state, odds, pay = [0, 1, 1, 2], [0.1, 0.2, 0.3, 0.4], [-1.0, 0.0, 2.0, 3.0]
    model = MDP.from_outcomes([[0], [1], [2]], 0, next_state, odds, pay, n_states=3, n_actions=1)
    count = 100_000
    (run,) = compare(Environment(model, noise=noise), "uniform", seeds=1, trajectories=True).runs
    expected = dict(zip(zip(next_state, pay, strict=True), odds, strict=True))
    if noise == "bernoulli":
        top = (1.7 + 1) / 4
        expected = {
            (state, reward): chance * share
            for state, chance in enumerate([0.1, 0.5, 0.4])
            for reward, share in [(-1.0, 1 - top), (3.0, top)]
        }
    seen, counts = np.unique(run.trajectory[["next_state", "reward"]], return_counts=True)
    shares = {
        (row["next_state"], row["reward"]): n / count for row, n in zip(seen, counts, strict=True)
    }
    assert shares == pytest.approx(expected, abs=4 * np.sqrt(0.25 / count))
    assert run.reward == pytest.approx(1.7 * count)


def test_an_environment_keeps_its_own_copy_of_the_schedule():
    models = [MDP([[[1.0]]], [[reward]]) for reward in (0.25, 0.75)]
    schedule = np.array([1, 1, 0, 1])
    env = Environment(models, schedule)
    assert schedule.tolist() == [1, 1, 0, 1]
    schedule[:] = 0
    assert dense_path(env.path())[1].ravel().tolist() == [0.75, 0.75, 0.25, 0.75]


ONE = MDP(np.ones((1, 2, 1)), [[0.0, 2.0]])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Environment([]), "at least one model"),
        (lambda: Environment([ONE, ONE]), "need a schedule"),
        (lambda: Environment([ONE, ONE], [0, 2]), "schedule"),
        (lambda: Environment([ONE, MDP([[[1.0]]], [[0]])], [0, 1]), r"model 1 has .*\(1, 1\)"),
        (
            lambda: Environment([ONE, MDP(np.ones((1, 2, 1)), [[0, 0]], [[True, False]])], [0, 1]),
            "state 0, action 1",
        ),
        (lambda: Environment(np.ones((1, 1, 1))), "not a driftrl.MDP"),
        (lambda: Environment(ONE, reward_range=(0, 1)), "outside reward_range"),
        (lambda: Environment(ONE, noise="bernouli"), "Did you mean 'bernoulli'"),
        (lambda: Environment(ONE, [0, 0]).path(3), "has 2 steps"),
    ],
)
def test_mistakes_in_a_users_environment_are_named(build, message):
    with pytest.raises(InputError, match=message):
        build()
