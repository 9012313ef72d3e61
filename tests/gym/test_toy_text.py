import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers
from support.episodic import with_table

import driftrl
from driftrl.gym import TerminationWarning, import_env, import_mdp

pytestmark = pytest.mark.filterwarnings("error::driftrl.gym.TerminationWarning")


class FinedAtTheLimit(wrappers.TimeLimit):
    def step(self, action):
        seen, reward, terminated, truncated, info = super().step(action)
        return seen, reward - truncated, terminated, truncated, info


def test_the_lake_is_its_table_with_endings_sent_to_the_start():
    env = wrappers.RecordEpisodeStatistics(gymnasium.make("FrozenLake-v1"))
    transitions, rewards = np.zeros((16, 4, 16)), np.zeros((16, 4))
    for state, action in np.ndindex(16, 4):
        for chance, target, reward, ends in env.unwrapped.P[state][action]:
            transitions[state, action, 0 if ends else target] += chance
            rewards[state, action] += chance * reward
    model = import_mdp(env)
    np.testing.assert_allclose(model.dense_transitions(), transitions)
    np.testing.assert_allclose(model.rewards, rewards)


def test_the_cliff_needs_a_terminal_reward():
    with pytest.warns(TerminationWarning, match="best gain, -1.*terminal_reward") as caught:
        assert driftrl.solve(import_mdp("CliffWalking-v1")).gain == pytest.approx(-1)
    assert caught[0].filename == __file__
    # The shortest way has 13 steps.
    gain = driftrl.solve(import_mdp("CliffWalking-v1", terminal_reward=26)).gain
    assert gain == pytest.approx(-1 + 26 / 13)


def test_an_ending_that_no_policy_can_avoid_may_still_be_idle():
    rows = [[(chance, 1, -1, True), (1 - chance, 0, -1, False)] for chance in (0.1, 0.9)]
    with pytest.warns(TerminationWarning, match="however long"):
        import_mdp(with_table([rows, []], 2, [1, 0]))


@pytest.mark.parametrize("last", [{}, {0: [(1, 2, 0, False)]}, {0: [(1, 2, 0, True)]}])
def test_a_terminal_state_has_no_gain_of_its_own(last):
    table = {0: {0: [(1, 1, -3, False)]}, 1: {0: [(1, 2, -1, True)]}, 2: last}
    model = import_mdp(with_table(table, 1), start=[0.25, 0.75, 0])
    assert model.dense_transitions()[1, 0].tolist() == [0.25, 0.75, 0]
    assert driftrl.solve(model).gain == pytest.approx((-3 * 0.25 - 1) / 1.25)


def test_compare_begins_where_the_environment_does():
    env = import_env("CliffWalking-v1", terminal_reward=26)
    results = driftrl.compare(env, "hindsight-fixed", horizon=130, seeds=1)
    assert results["hindsight-fixed"].reward == pytest.approx(130)
    assert results.optimal == pytest.approx(130)


def test_a_taxi_begins_in_many_states_and_only_in_real_starts():
    taxi = gymnasium.make("Taxi-v4")
    env = import_env(taxi)
    starts = list({env.first_state(seed) for seed in range(100)})
    assert len(starts) > 50
    assert taxi.unwrapped.initial_state_distrib[starts].all()


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        ("Blackjack-v1", {}, "no table P"),
        ("FrozenLak-v1", {}, "Did you mean"),
        ("FrozenLake-v1", {"terminal_reward": np.nan}, "terminal_reward must be"),
        ("FrozenLake-v1", {"start": [1]}, "16 chances"),
        (with_table([[[(1, 0, 0, False)]]], 1), {}, "pass start="),
        (with_table([[[(1, 0, 0)]]], 1, [1]), {}, r"P\[0\]\[0\]"),
        (with_table([[[(1, 4, 0, False)]]], 1, [1]), {}, "4 is not in"),
        (with_table([[[(0.5, 0, 0, False)]]], 1, [1]), {}, "sum to 0.5"),
        (wrappers.ClipReward(gymnasium.make("Taxi-v4"), 0, 1), {}, "ClipReward"),
        (wrappers.NormalizeReward(gymnasium.make("FrozenLake-v1")), {}, "NormalizeReward"),
        (wrappers.RepeatAction(gymnasium.make("FrozenLake-v1"), 2), {}, "RepeatAction"),
        (wrappers.Autoreset(gymnasium.make("FrozenLake-v1")), {}, "Autoreset"),
        (FinedAtTheLimit(gymnasium.make("FrozenLake-v1"), 5), {}, "FinedAtTheLimit"),
        (gymnasium.make("Taxi-v4", fickle_passenger=True), {}, "fickle_passenger"),
    ],
)
def test_mistakes_are_named(env, options, message):
    with pytest.raises(driftrl.InputError, match=message):
        import_mdp(env, **options)
