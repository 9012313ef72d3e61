"""Bad input, late and repeated outcomes, units, times and files."""

import copy
from datetime import datetime, timedelta

import numpy as np
import pytest
from support.systems import battery, demands, order_up_to, play, sell, shop

import driftrl
from driftrl import InputError
from driftrl.control import files, fleet, loop, outcomes

START = {"stock": 3}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda c: c.decide({}), "'stock' is missing"),
        (lambda c: c.decide({"stock": 3, "demnad": 1}), "Did you mean 'demand'"),
        (lambda c: c.decide({"stock": "3"}), "stock must be a finite number"),
        (lambda c: c.decide(START, allowed={11}), "action 11 is not one of"),
        (lambda c: c.decide(START, allowed=[]), "leaves no action"),
        (lambda c: c.decide(START, allowed=[1] * 11), "repeats an action"),
        (lambda c: c.decide(START, ahead={"stock": [1]}), "outside reading in ahead"),
        (lambda c: c.decide(START, ahead={"demand": [np.inf]}), "finite numbers"),
        (lambda c: c.decide(START, time="soon"), "time must be"),
        (lambda c: c.decide(START, time=0), "from the first decision"),
        (lambda c: c.decide(START, unit=1.5), "unit must be"),
        (lambda c: c.observe(99, 0.0), "no decision has had the id 99"),
        (lambda c: c.observe(40, np.nan), "reward must be a finite number"),
        (lambda c: c.observe(40, 0.0, {"demand": np.inf}), "demand must be a finite number"),
        (lambda c: c.decide_many([{"readings": START}, {"readings": {}}]), "item 1: .*missing"),
        (lambda c: c.observe_many([{"id": 40, "reward": 0}, {"id": 40}]), "item 1: .*reward"),
    ],
)
def test_a_refused_call_names_its_cause_and_changes_nothing(call, cause):
    controller = driftrl.Controller(shop(), order_up_to(12))
    play(controller, START, demands(40))
    controller.decide(START)
    before = files.FILE.pack(controller._manifest()).checksum
    with pytest.raises(InputError, match=cause):
        call(controller)
    assert files.FILE.pack(controller._manifest()).checksum == before


def test_a_veto_binds_the_rule_and_the_learner():
    controller = driftrl.Controller(shop(), order_up_to(12))
    _, actions, _ = play(controller, START, demands(400), options=lambda _: {"allowed": {2, 9}})
    assert set(actions) == {2, 9}
    assert controller.status().in_control == "learner"


def test_a_rule_gets_its_default_and_then_the_latest_input():
    controller = driftrl.Controller(shop(), lambda demand=7: demand)
    assert play(controller, START, [{"demand": each} for each in (2, 9, 4)])[1] == [7, 2, 9]


def test_the_order_of_outcomes_does_not_change_what_is_known():
    found = []
    for order in (range(30), np.random.default_rng(0).permutation(30).tolist()):
        controller, outside = driftrl.Controller(shop()), demands(30)
        ids = [controller.decide(START).id for _ in outside]
        counted = [controller.observe(ids[i], -1.0, outside[i]) for i in [*order, *order]]
        assert counted == [True] * 30 + [False] * 30
        found.append((controller.status().reward, controller.decide(START).action))
    assert found[0] == found[1]
    assert found[0][0] == -30


def test_pending_decisions_and_units_are_bounded(monkeypatch):
    for module in loop, outcomes:
        monkeypatch.setattr(module, "MAX_PENDING", 20)
    monkeypatch.setattr(fleet, "MAX_UNITS", 30)
    controller = driftrl.Controller(shop(), order_up_to(12))
    ids = [controller.decide(START, unit=index % 50).id for index in range(200)]
    assert (controller.status().pending, controller.status().units) == (20, 30)
    assert [controller.observe(each, 0.0, {"demand": 1}) for each in ids[-21:-19]] == [False, True]


def test_units_share_a_model_and_keep_their_own_level():
    controller, means = driftrl.Controller(shop()), {"small": 1, "large": 8}
    for index in range(60):
        for unit, mean in means.items():
            play(controller, START, demands(1, index, mean), options=lambda _, u=unit: {"unit": u})
    small, large = controller.decide_many([{"readings": {"stock": 0}, "unit": u} for u in means])
    assert small.action <= 3 and large.action >= 8  # noqa: PT018


def test_times_keep_a_cycle_in_phase_across_gaps():
    hours = [hour for hour in range(24 * 25) if hour % 173 < 160]
    prices = [{"price": 80.0 if hour % 24 in (18, 19) else 20.0} for hour in hours]
    times = [datetime(2026, 1, 1) + timedelta(hours=hour) for hour in hours]
    controller = driftrl.Controller(battery(), period=timedelta(days=1))
    _, actions, _ = play(controller, {"charge": 0}, prices, options=lambda i: {"time": times[i]})
    assert {
        a for a, price in zip(actions[-200:], prices[-200:], strict=True) if price["price"] > 50
    } == {-1}
    again = [controller.decide({"charge": 2, "price": 20}, time="2026-02-01T03:00") for _ in "12"]
    assert again[0] == again[1]


@pytest.mark.parametrize("steps", [0, 1, 64, 700])
def test_a_saved_controller_goes_on_exactly(tmp_path, steps):
    rule = order_up_to(12)
    controller = driftrl.Controller(shop(), rule, period=7, seed=3)
    *_, state = play(controller, START, demands(steps))
    late = controller.decide(state, ahead={"demand": [4, 5.5, 6]})
    play(controller, START, demands(5), options=lambda _: {"unit": "other"})
    *_, state = play(controller, state, demands(3))
    controller.save(tmp_path / "shop.npz")
    twins = [
        driftrl.load_controller(tmp_path / "shop.npz", shop(), rule),
        copy.deepcopy(controller),
    ]
    runs = []
    for each in (controller, *twins):
        assert each.observe(late.id, -2.0, {"demand": 4})
        runs.append((play(each, state, demands(500, 1), hide=["demand"])[1], each.status()))
    assert runs[0] == runs[1] == runs[2]


@pytest.mark.parametrize(
    "changes",
    [
        {"step": lambda stock, action, demand: sell(stock, action, demand, penalty=40)},
        {"actions": range(13), "state": {"stock": np.arange(0, 20.5, 0.5)}},
        {"signals": ["weather"], "step": lambda stock, action, demand: sell(stock, action, demand)},
    ],
)
def test_a_changed_system_keeps_what_was_known_of_the_outside(tmp_path, changes):
    outside = demands(600)
    controller, taught = driftrl.Controller(shop()), driftrl.Controller(shop(**changes))
    play(controller, START, outside)
    plant = lambda weather, **readings: taught.system.step(**readings)  # noqa: E731
    play(taught, START, [each | {"weather": 1} for each in outside], plant)
    pending = controller.decide(START)
    controller.save(tmp_path / "shop.npz")
    loaded = driftrl.load_controller(tmp_path / "shop.npz", shop(**changes))
    assert "rebuilt" in str(loaded.status())
    assert loaded.observe(pending.id, 0.0, {"demand": 5})
    readings = {"stock": 2} | dict.fromkeys(taught.system.signals, 1)
    assert loaded.decide(readings).action == pytest.approx(taught.decide(readings).action, abs=1)


def test_files_are_not_replaced_or_unguarded_by_accident(tmp_path):
    path = tmp_path / "shop.npz"
    driftrl.Controller(shop(), order_up_to(12)).save(path)
    with pytest.raises(InputError, match="overwrite=True"):
        driftrl.Controller(shop()).save(path)
    with pytest.raises(InputError, match="pass rule="):
        driftrl.load_controller(path, shop())
    assert driftrl.load_controller(path, shop(), rule=False).status().gain is None


@pytest.mark.parametrize(
    "array",
    [
        lambda manifest: manifest["knowledge"]["histories"]["counts"][:, 2],
        lambda manifest: manifest["snapshot"]["forecaster"]["tracks"][0]["visit_slot"],
        lambda manifest: manifest["snapshot"]["forecaster"]["places"][:, 1],
    ],
)
@pytest.mark.parametrize("value", [-5, 10**6])
def test_a_bad_index_under_a_valid_checksum_is_refused(tmp_path, array, value):
    controller = driftrl.Controller(shop(), period=7)
    play(controller, START, demands(50))
    manifest = copy.deepcopy(controller._manifest())
    array(manifest)[:] = value
    files.FILE.pack(manifest).write(tmp_path / "shop.npz")
    with pytest.raises(InputError, match="inconsistent"):
        driftrl.load_controller(tmp_path / "shop.npz", shop())


@pytest.mark.parametrize("rule", [None, order_up_to(12)])
def test_a_step_that_fails_at_a_real_reading_is_reported_and_stops_nothing(rule):
    def fragile(stock, action, demand):
        return sell(stock, action, demand) if demand < 10 else 1 / 0

    outside = [*demands(30, mean=3), {"demand": 12}, *demands(30, mean=3)]
    controller = driftrl.Controller(shop(fragile), rule)
    play(controller, START, outside, sell)
    assert "demand=12) raised ZeroDivisionError" in controller.status().step.failure
    assert "in your own code: step(" in str(controller.status())
