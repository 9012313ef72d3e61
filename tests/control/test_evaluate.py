import runpy
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support.pages import ROOT
from support.systems import demands, follow, logged, order_up_to, play, sell, shop

import driftrl

RULE, OUTSIDE = order_up_to(20), demands(800)
LOG = logged(RULE, sell, {"stock": 3}, OUTSIDE)


def test_with_a_right_step_the_replay_is_the_real_run_and_changes_nothing(tmp_path):
    controller = driftrl.Controller(shop(), RULE)
    controller.save(tmp_path / "before.npz")
    verdict = controller.evaluate(LOG.sample(frac=1, random_state=0))
    controller.save(tmp_path / "after.npz")
    assert (tmp_path / "before.npz").read_bytes() == (tmp_path / "after.npz").read_bytes()
    timed = {"options": lambda index: {"time": LOG["time"][index]}}
    rewards = play(controller, {"stock": 3}, OUTSIDE, **timed)[0]
    truth = (rewards - follow(RULE, sell, {"stock": 3}, OUTSIDE)).mean()
    assert (verdict.answer, verdict.step_matched, verdict.steps) == ("better", 1, 800)
    assert verdict.difference == pytest.approx(truth)


@pytest.mark.parametrize("time", ["time", "none"])
def test_having_fitted_the_log_gives_no_look_ahead(time):
    cold, fitted = driftrl.Controller(shop(), RULE), driftrl.Controller(shop(), RULE)
    fitted.fit(LOG, time=time)
    for log in (LOG,) if time == "time" else (LOG, LOG[300:600]):
        assert fitted.evaluate(log, time=time).over_time == cold.evaluate(log, time=time).over_time


def test_what_came_before_the_log_is_kept():
    before, both = driftrl.Controller(shop(), RULE), driftrl.Controller(shop(), RULE)
    before.fit(LOG[:400])
    both.fit(LOG)
    verdicts = [
        each.evaluate(LOG[400:]) for each in (before, both, driftrl.Controller(shop(), RULE))
    ]
    assert verdicts[0].over_time == verdicts[1].over_time != verdicts[2].over_time


def test_one_unit_does_not_see_the_input_that_another_is_about_to_meet(monkeypatch):
    from driftrl.control.loop import Loop

    seen, decide = [], Loop.decide
    monkeypatch.setattr(
        Loop,
        "decide",
        lambda self, asked: (
            seen.extend([self.outcomes.observed] * len(asked)) or decide(self, asked)
        ),
    )
    fleet = pd.concat(LOG[:60].assign(shop=name) for name in "abc")
    driftrl.Controller(shop(), RULE).evaluate(fleet, unit="shop")
    assert seen == np.repeat(np.arange(0, 180, 3), 3).tolist()


def test_a_step_that_hides_a_cost_is_caught_and_not_believed():
    rule = order_up_to(12)
    controller = driftrl.Controller(shop(partial(sell, penalty=0)), rule, max_loss=5)
    verdict = controller.evaluate(logged(rule, sell, {"stock": 3}, OUTSIDE))
    assert verdict.answer != "better"
    assert "contradicts" in verdict.reason


def test_noise_and_slips_in_the_log_do_not_discredit_a_right_step():
    controller, random = driftrl.Controller(shop(), RULE), np.random.default_rng(0)
    slipped = LOG.copy()
    slipped.loc[LOG.index[LOG.duplicated(["stock", "demand"])][-3:], "reward"] = 0
    for log in (slipped, LOG.assign(reward=LOG["reward"] + random.normal(size=len(LOG)))):
        verdict = controller.evaluate(log)
        assert verdict.answer == "better"
        assert verdict.step_matched < 1


@pytest.mark.parametrize(
    ("log", "words"), [(LOG[:20], "Only 19 rows"), (LOG.drop(columns="demand"), "no column")]
)
def test_too_little_to_go_on_is_said(log, words):
    verdict = driftrl.Controller(shop(), RULE).evaluate(log)
    assert (verdict.answer, verdict.interval) == ("cannot tell", (-np.inf, np.inf))
    assert words in verdict.reason


def test_there_must_be_a_rule():
    with pytest.raises(driftrl.InputError, match="needs rule="):
        driftrl.Controller(shop()).evaluate(LOG)


def test_intervals_cover_the_truth_on_simulated_logs():
    trial = runpy.run_path(str(ROOT / "benchmarks/verdicts.py"))["trial"]
    trials = pd.DataFrame(trial(seed, lengths=(500,)) for seed in range(16))
    assert trials["covered"].sum() >= 0.85 * trials["estimated"].sum()
    assert trials["decided"].sum() >= 2
    assert not trials["wrongly better"].any()
