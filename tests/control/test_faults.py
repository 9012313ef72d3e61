"""What real plants do to a controller: meters slip, outcomes get lost, and clocks are misread."""

import copy

import numpy as np
import pytest
from support.systems import demands, follow, logged, order_up_to, play, sell, shop

import driftrl
from driftrl.control.dynamics.slips import are_slips

START, RULE, STUCK = {"stock": 5}, order_up_to(20), 65535


def run(controller, outside, plant=sell, reported=lambda index, readings: readings):
    """The rewards. `reported` gives what the controller is told, or None for nothing."""
    state, rewards = START, []
    for index, readings in enumerate(outside):
        decision = controller.decide(state)
        reward, state = plant(**state, action=decision.action, **readings)
        if (told := reported(index, readings)) is not None:
            controller.observe(decision.id, reward, state | told)
        rewards.append(reward)
    return np.array(rewards)


def slipping_at(*steps):
    return lambda index, readings: {"demand": STUCK} if index in steps else readings


def test_a_meter_that_slips_earns_the_learner_no_credit():
    controller, outside = driftrl.Controller(shop(), RULE), demands(600)
    rewards = run(controller, outside, reported=slipping_at(*range(200, 400, 20)))
    gain = (rewards - follow(RULE, sell, START, outside)).sum()
    assert gain > 1000
    assert controller.status().gain == pytest.approx(gain, rel=0.2)


def wear(mode, action):
    if action == "repair":
        return [(1, -20 if mode == "broken" else -3, {"mode": "good"})]
    if mode == "good":
        return [(0.9, 5, {"mode": "good"}), (0.1, 5, {"mode": "worn"})]
    return [(0.7, 3, {"mode": "worn"}), (0.3, 3, {"mode": "broken"})]


def machine(seed):
    """A controller whose step function is sure of some outcomes only, and the real machine."""
    random = np.random.default_rng(seed)

    def plant(mode, action):
        outcomes = wear(mode, action)
        return outcomes[int(random.random() > outcomes[0][0])][1:]

    system = driftrl.System({"mode": ["good", "worn", "broken"]}, ["run", "repair"], step=wear)
    return system, lambda mode: "repair" if mode == "broken" else "run", plant


def test_a_rule_that_runs_alone_among_chances_neither_gains_nor_loses():
    system, rule, plant = machine(0)
    controller = driftrl.Controller(system, rule)
    only_the_rule = {"good": {"run"}, "worn": {"run"}, "broken": {"repair"}}
    state = {"mode": "good"}
    for _ in range(1000):
        decision = controller.decide(state, allowed=only_the_rule[state["mode"]])
        reward, state = plant(**state, action=decision.action)
        controller.observe(decision.id, reward, state)
    low, high = controller.status().interval
    assert low <= 0 <= high


def test_a_log_of_chances_does_not_contradict_the_step_function_that_made_it():
    system, rule, plant = machine(1)
    log = logged(rule, plant, {"mode": "good"}, [{}] * 1000)
    assert (
        driftrl.Controller(system, rule).evaluate(log).reason.startswith("The step function gives")
    )


def test_a_real_disaster_that_the_learner_escapes_is_credited():
    def step(action, storm):
        return -1.0 if action else -0.5 - 500 * storm, {}

    system = driftrl.System({}, [0, 1], signals=["storm"], step=step)
    outside = [{"storm": int(index % 50 == 49)} for index in range(600)]
    controller = driftrl.Controller(system, lambda: 0)
    gain = (play(controller, {}, outside)[0] - follow(lambda: 0, step, {}, outside)).sum()
    assert gain > 2000
    assert controller.status().gain == pytest.approx(gain)


def test_a_slip_does_not_stop_a_wrong_step_function_from_being_corrected():
    def dearer(stock, action, demand):
        reward, after = sell(stock, action, demand)
        return reward - 2 * (action > 5), after

    controller = driftrl.Controller(shop())
    run(controller, demands(300), dearer, slipping_at(3))
    assert "reward" in controller.status().step.learned.corrects


def test_a_run_of_dreadful_rewards_is_studied_at_once():
    def broken(stock, action, demand):
        reward, after = sell(stock, action, demand)
        return reward - 200 * (action < 9), after

    controller = driftrl.Controller(shop(None))
    play(controller, START, demands(1200), sell)
    student = controller._loop.learner.student
    while student.experience.steps:
        play(controller, START, demands(1), sell)
    assert student.progress.due > 90
    play(controller, START, demands(30), broken)
    assert controller.status().step.learned.changes


def test_a_slip_needs_both_a_wild_reading_and_a_reward_that_never_came():
    outside, seen = np.arange(40.0)[:, None], np.ones(40)
    outside[:2], said = 999, seen.copy()
    said[1:3] = 100
    assert np.flatnonzero(are_slips(outside, said, seen)).tolist() == [1]
    assert not are_slips(outside, said, said).any()


def test_a_slip_in_a_log_changes_no_verdict_and_is_named():
    log = logged(RULE, sell, START, demands(400))
    clean = driftrl.Controller(shop(), RULE).evaluate(log)
    log.loc[200, "demand"] = STUCK
    verdict = driftrl.Controller(shop(), RULE).evaluate(log)
    assert (verdict.answer, verdict.step_matched) == ("better", 1)
    assert verdict.difference == pytest.approx(clean.difference, rel=0.1)
    assert str(STUCK) in str(verdict)


def test_lost_outcomes_do_not_hold_up_the_handover():
    outside, is_lost = demands(500), np.random.default_rng(1).random(500) < 0.4
    ruled = follow(RULE, sell, START, outside).sum()
    whole = run(driftrl.Controller(shop(), RULE), outside).sum()
    some = run(
        driftrl.Controller(shop(), RULE),
        outside,
        reported=lambda index, readings: None if is_lost[index] else readings,
    ).sum()
    assert some - ruled > 0.7 * (whole - ruled) > 0


def test_outcomes_that_are_often_overtaken_are_waited_for():
    controller, held = driftrl.Controller(shop(), RULE), {}
    for index, readings in enumerate(demands(400)):
        decision = controller.decide(START)
        reward, after = sell(**START, action=decision.action, **readings)
        held.setdefault(index + 40 * (index % 10 == 0), []).append(
            (decision.id, reward, after | readings)
        )
        for report in held.pop(index, ()):
            controller.observe(*report)
        controller = copy.copy(controller) if index == 200 else controller
    for report in (each for reports in held.values() for each in reports):
        controller.observe(*report)
    # Only those are given up that were overdue before the first of them had come.
    assert 400 - 4 <= controller.status().standing.steps < 400


def test_a_controller_whose_outcomes_have_stopped_still_saves_and_loads(tmp_path):
    controller = driftrl.Controller(shop(), RULE)
    play(controller, START, demands(20))
    for _ in range(2200):
        controller.decide(START)
    controller.save(tmp_path / "shop.npz")
    loaded = driftrl.load_controller(tmp_path / "shop.npz", shop(), RULE)
    assert (loaded.status().pending, loaded.notes) == (2200, ())
    assert play(loaded, START, demands(30))[1] == play(controller, START, demands(30))[1]


def test_units_that_ran_one_after_another_keep_their_levels_and_survive_saving():
    controller, means = driftrl.Controller(shop()), {"busy": 8, "quiet": 2}
    for unit, mean in means.items():
        play(
            controller, START, demands(150, mean=mean), options=lambda _, unit=unit: {"unit": unit}
        )
    for each in (copy.copy(controller), controller):
        # With nothing left over, the order is the 80th percentile of demand.
        assert each.decide({"stock": 0}, unit="busy").action == pytest.approx(10, abs=1)
        assert each.decide({"stock": 0}, unit="quiet").action == pytest.approx(3, abs=1)


def test_milliseconds_are_refused_where_the_period_is_a_duration():
    controller = driftrl.Controller(shop(), period="24h")
    with pytest.raises(driftrl.InputError, match="milliseconds"):
        controller.decide(START, time=1_767_225_600_000)
    assert controller.decide(START, time=1_767_225_600).id == 0


def test_the_status_says_how_long_a_learner_with_no_step_function_must_wait():
    controller, outside = driftrl.Controller(shop(None), RULE), [{"demand": 5}] * 800
    *_, state = play(controller, START, outside[:50], sell)
    wait = controller.status().standing.wait
    assert f"waits about {wait} more steps" in str(controller.status())
    *_, state = play(controller, state, outside[: wait - 20], sell)
    assert controller.status().learner_share == 0
    shares = []
    for readings in outside[:50]:
        *_, state = play(controller, state, [readings], sell)
        shares.append(controller.status().learner_share)
    assert max(shares) > 0
