import numpy as np
import pytest

from driftrl.core.errors import InputError
from driftrl.envs.model_file import read_model_file

HEADER = "state,action,next_state,probability,reward,from_step\n"
RNG = np.random.default_rng(0)
TRANSITIONS = RNG.dirichlet(np.ones(3), size=(2, 3, 2))
REWARDS = RNG.normal(size=(2, 3, 2))


def from_text(tmp_path, text):
    (tmp_path / "model.csv").write_text(text)
    return read_model_file(tmp_path / "model.csv")


def from_arrays(tmp_path, **arrays):
    np.savez(tmp_path / "model.npz", **{"transitions": TRANSITIONS, "rewards": REWARDS, **arrays})
    return read_model_file(tmp_path / "model.npz")


def test_a_shuffled_table_and_an_archive_hold_the_same_models(tmp_path):
    rows = [
        f"{s},{a},{n},{TRANSITIONS[k, s, a, n]},{REWARDS[k, s, a]},{2 * k}\n"
        for k, s, a, n in np.random.default_rng(1).permutation(list(np.ndindex(2, 3, 2, 3)))
    ]
    table = from_text(tmp_path, HEADER + "".join(rows))
    archive = from_arrays(tmp_path, schedule=[0, 0, 1, 1, 1, 0])
    assert (table.first_steps.tolist(), table.length) == ([0, 2], None)
    assert (archive.first_steps.tolist(), archive.length) == ([0, 2, 5], 6)
    assert archive.model_of_segment.tolist() == [0, 1, 0]
    for file in (table, archive):
        np.testing.assert_allclose([each.dense_transitions() for each in file.models], TRANSITIONS)
        np.testing.assert_allclose([each.rewards for each in file.models], REWARDS)


def test_words_forbidden_pairs_and_kept_rows(tmp_path):
    rows = "up,run,down,1,1,0\ndown,fix,up,1,-2,0\nup,run,up,1,5,30\n"
    before, after = from_text(tmp_path, HEADER + rows).models
    assert (after.state_names, after.action_names) == (("up", "down"), ("run", "fix"))
    assert after.allowed.tolist() == [[True, False], [False, True]]
    assert (before.next_state.tolist(), after.next_state.tolist()) == ([1, 0], [0, 0])
    assert after.rewards.tolist() == [[5, 0], [0, -2]]


def test_a_stationary_archive_with_forbidden_actions(tmp_path):
    allowed = [[True, False], [True, True], [False, True]]
    file = from_arrays(tmp_path, transitions=TRANSITIONS[0], rewards=REWARDS[0], allowed=allowed)
    assert (file.length, file.first_steps.tolist()) == (None, [0])
    assert file.models[0].allowed.tolist() == allowed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER.replace("step", "stp") + "0,0,0,1,1,0\n", "'from_stp'. Did you mean 'from_step'"),
        (HEADER + "0,0,0,0.5,1,0\n0,0,0,0.7,1,0\n", "line 2.*sum to 1.2"),
        (HEADER + "0,0,0,1.2,1,0\n0,0,0,-0.2,1,0\n", "line 2.*between 0 and 1"),
        (HEADER + "0,0,0,1,NaN,0\n", "line 2, column 'reward'"),
        (HEADER + "0,0,0,1,1,1\n", "line 2.*count from 0"),
        (HEADER + "1,0,1,1,1,0\n", "line 2.*count from 0"),
        (HEADER + "0,0,0,1,1,0\n0,1,0,1,1,9\n", "line 3.*forbidden throughout"),
        (HEADER + "up,go,dwn,1,1,0\n", "line 2.*'dwn' has no rows"),
        (HEADER + "0,0,99999999999,1,1,0\n", "line 2.*999,999"),
    ],
)
def test_a_bad_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        from_text(tmp_path, text)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"shedule": [0, 1]}, "Did you mean 'schedule'"),
        ({}, "no 'schedule'"),
        ({"schedule": [0, 2]}, r"schedule\[1\] is 2"),
        ({"schedule": []}, "schedule has shape"),
        ({"schedule": [0], "rewards": REWARDS[0]}, "rewards has shape"),
        ({"schedule": [0], "transitions": TRANSITIONS / 2}, "model 0: state 0, action 0"),
    ],
)
def test_a_bad_archive_is_refused(tmp_path, arrays, message):
    with pytest.raises(InputError, match=rf"model\.npz: .*{message}"):
        from_arrays(tmp_path, **arrays)
