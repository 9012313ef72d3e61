"""Environments made from users' functions."""

import numpy as np
import pytest

import driftrl


def arms(first, second=0.5):
    return driftrl.MDP(np.ones((1, 2, 1)), [[first, second]])


def test_a_function_gives_what_its_list_of_models_would():
    means = np.random.default_rng(0).random(50)
    listed = driftrl.Environment([arms(mean) for mean in means], np.arange(350) // 7)
    made = driftrl.env_from_function(lambda step: arms(means[step // 7]), hold=7, length=350)
    traced = driftrl.env_from_trace(means, arms, hold=7)
    runs = [driftrl.compare(env, "q-learning", seeds=1).runs[0] for env in (listed, made, traced)]
    assert runs[0].optimal == pytest.approx(7 * np.maximum(means, 0.5).sum())
    assert len({(run.reward, run.optimal, run.yardsticks.variation) for run in runs}) == 1


def test_changes_across_blocks_are_counted():
    models = [arms(0.1), arms(0.9)]
    env = driftrl.env_from_function(lambda step: models[step // 2**15 % 2], length=2**17 + 1)
    assert env.variation() == pytest.approx((4 * 0.8, 0, 4))


def test_a_traces_reward_range_covers_every_value():
    assert driftrl.env_from_trace([1] * 500 + [-3] + [2] * 501, arms).reward_range == (-3, 2)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda step: None, "step 0 is a NoneType"),
        (lambda step, draw=np.random.default_rng(0).random: arms(draw()), "two models"),  # noqa: B008
        (lambda step: arms(7.0 if step == 5 else 0.1), "step 5 pays outside"),
        (lambda step: driftrl.MDP([[[1]]], [[0]]) if step == 5 else arms(0), "step 5 has"),
    ],
)
def test_a_bad_model_is_named_by_its_step(function, message):
    with pytest.raises(ValueError, match=message):
        driftrl.env_from_function(function, length=1000).variation()
