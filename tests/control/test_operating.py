"""Pauses, dry runs, overrides, mistyped outcomes, and what the status says of them."""

import copy
import math

import pytest
from support.systems import battery, demands, follow, order_up_to, play, sell, shop, trade

import driftrl

START, RULE = {"stock": 5}, order_up_to(18)


def play_fleet(controller, units, rounds):
    states = dict.fromkeys(units, START)
    for unit, readings in zip([*units] * rounds, demands(len(units) * rounds), strict=True):
        *_, states[unit] = play(
            controller, states[unit], [readings], options=lambda _, x=unit: {"unit": x}
        )


def test_a_dry_run_takes_the_rules_actions_and_says_what_was_missed():
    controller, outside = driftrl.Controller(shop(), RULE, paused=True), demands(300)
    rewards, *_ = play(controller, START, outside)
    free, *_ = play(driftrl.Controller(shop()), START, outside)
    status = controller.status()
    assert rewards.tolist() == follow(RULE, sell, START, outside).tolist()
    assert status.missed == pytest.approx(free.sum() - rewards.sum())
    assert (status.in_control, status.paused, status.interval) == ("rule", True, (0, 0))
    assert "would have gained" in str(status)
    controller.resume()
    assert controller.decide(START).by == "learner"


def test_a_dry_run_is_the_same_when_outcomes_are_late():
    missed = []
    for delay in 0, 10:
        controller, untold = driftrl.Controller(battery(), lambda: 0, period=24, paused=True), []
        for hour in range(200):
            decision = controller.decide({"charge": 0, "price": 50 + 20 * math.sin(hour / 3.82)})
            untold.append({"id": decision.id, "reward": trade(0, decision.action, 0)[0]})
            if len(untold) > delay:
                controller.observe(**untold.pop(0))
        controller.observe_many(untold)
        missed.append(controller.status().missed)
    assert missed[1] == pytest.approx(missed[0])
    assert missed[0] > 500


def test_a_pause_holds_for_its_units_and_is_saved(tmp_path):
    controller = driftrl.Controller(shop(), RULE)
    play_fleet(controller, "ab", 60)
    controller.pause(unit="a")
    assert [controller.status(unit=each).in_control for each in "ab"] == ["rule", "learner"]
    controller.save(tmp_path / "shop.npz")
    loaded = driftrl.load_controller(tmp_path / "shop.npz", shop(), RULE)
    assert [loaded.decide(START, unit=each).by for each in "ab"] == ["rule", "learner"]
    loaded.pause()
    loaded.resume(unit="a")
    assert [loaded.decide(START, unit=each).by for each in "abc"] == ["learner", "rule", "rule"]


def test_only_a_controller_with_a_rule_can_pause():
    with pytest.raises(driftrl.InputError, match="needs rule="):
        driftrl.Controller(shop()).pause()


def test_a_rule_with_effects_is_called_once_a_decision_with_the_real_readings():
    seen, shown, state = [], [], START
    controller = driftrl.Controller(shop(), lambda stock: seen.append(stock) or RULE(stock))
    for readings in demands(200):
        shown.append(state["stock"])
        *_, state = play(controller, state, [readings])
    assert seen == shown
    assert controller.status().gain > 500


@pytest.mark.parametrize(("actual", "actor"), [(RULE, "rule"), (lambda stock: 10, "operator")])
def test_the_status_says_who_really_acted(actual, actor):
    controller, state = driftrl.Controller(shop(), RULE, max_loss=5), START
    for readings in demands(200):
        decision, action = controller.decide(state), actual(**state)
        reward, state = sell(**state, action=action, **readings)
        controller.observe(decision.id, reward, state | readings, action=action)
    status = controller.status()
    assert status.in_control == actor
    assert status.learner_share < 0.05
    assert "overridden" in status.reason


def test_the_status_of_a_fleet_says_why_most_units_wait():
    controller = driftrl.Controller(shop(), RULE)
    play_fleet(controller, range(200), 3)
    status, each = controller.status(), [controller.status(unit=unit) for unit in range(200)]
    led = sum(one.in_control == "learner" for one in each)
    assert f"It runs {led} of 200 units" in status.reason
    assert "a few at a time" in status.reason
    assert sum(one.gain for one in each) == pytest.approx(status.gain)
    assert sum(one.reward for one in each) == status.reward


def mistyped(reward):
    controller = driftrl.Controller(shop(), RULE)
    *_, state = play(controller, START, demands(200))
    decision = controller.decide(state)
    state = sell(**state, action=decision.action, demand=5)[1]
    controller.observe(decision.id, reward, state | {"demand": 5})
    return controller, play(controller, state, demands(50, 1))[2]


def test_a_mistyped_loss_is_named_and_can_be_struck_out():
    controller, state = mistyped(-5000)
    status = controller.status()
    assert (status.in_control, status.disputed) == ("rule", {200: -5000})
    assert "strike(200)" in str(status)
    with pytest.raises(driftrl.InputError, match="Disputed: 200"):
        controller.strike(199)
    controller = copy.copy(controller)
    controller.strike(200)
    assert controller.status().reward == status.reward + 5000
    assert controller.status().gain == pytest.approx(status.gain + 5000, abs=15)
    assert controller.decide(state).by == "learner"


def test_a_mistyped_gain_is_named_and_never_credited():
    status = mistyped(5000)[0].status()
    assert (status.in_control, status.disputed) == ("learner", {200: 5000})
    assert status.gain == pytest.approx(mistyped(-3)[0].status().gain, abs=15)


def test_clearing_the_accounts_keeps_what_was_learned():
    controller, state = mistyped(-5000)
    late = controller.decide(state)
    controller.clear_accounts()
    status = controller.status()
    assert (status.decisions, status.standing.steps, status.gain) == (252, 0, 0)
    assert controller.observe(
        late.id, sell(**state, action=late.action, demand=5)[0], {"demand": 5}
    )
    play(controller, state, demands(30))
    assert controller.status().in_control == "learner"


def test_a_pause_that_misses_its_unit_is_refused():
    controller = driftrl.Controller(shop(), order_up_to(12))
    controller.decide_many([{"readings": {"stock": 1}, "unit": x} for x in ("north", "shop 11")])
    controller.pause(unit="shop 12")
    with pytest.raises(driftrl.InputError, match="Did you mean 'north'"):
        controller.pause(unit="nort")
