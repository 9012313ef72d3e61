"""Readings that dwarf all others, and the real values that only look like them."""

import numpy as np
import pandas as pd
import pytest
from support.systems import play

from driftrl import Controller, System, load_controller

STUCK = 65_535


def stall(action, demand):
    return 4 * min(action, demand) - action - 2 * max(demand - action, 0), {}


def stall_controller():
    return Controller(System({}, range(0, 100, 5), ["demand"], step=stall), lambda: 50)


def mean_forecast(controller):
    return controller.forecast(24).samples["demand"].mean()


def metered(controller, real, read):
    for demand, shown in zip(real.tolist(), read.tolist(), strict=True):
        decision = controller.decide({})
        controller.observe(decision.id, stall(decision.action, demand)[0], {"demand": shown})


def history(demand):
    return pd.DataFrame({"time": pd.date_range("2026-01-01", periods=300), "demand": demand})


@pytest.mark.parametrize("slips", [[200], [3, 200, 201, 202], [299]])
def test_glitches_in_a_history_count_as_missing(slips):
    demand = np.random.default_rng(0).gamma(25, 2, 300)
    slipped, blank = stall_controller(), stall_controller()
    for controller, value in (slipped, STUCK), (blank, np.nan):
        controller.fit(history(np.where(np.isin(range(300), slips), value, demand)))
    assert mean_forecast(slipped) == mean_forecast(blank) == pytest.approx(50, rel=0.1)
    assert f"count as missing: {len(slips)}." in str(slipped.status())


def test_a_meter_that_sticks_for_days_spoils_no_forecast(tmp_path):
    controller, real = stall_controller(), np.random.default_rng(0).gamma(25, 2, 300)
    metered(controller, real, np.where(np.arange(300) // 60 == 3, STUCK, real))
    controller.save(tmp_path / "stall.npz")
    loaded = load_controller(tmp_path / "stall.npz", controller.system, lambda: 50)
    assert mean_forecast(loaded) == mean_forecast(controller) == pytest.approx(50, rel=0.1)


def test_large_values_that_keep_coming_are_real():
    standby = np.random.default_rng(0).uniform(0.004, 0.006, 480)
    real = np.where((np.arange(480) > 48) & (np.arange(480) % 24 < 3), 70, standby)
    controller = stall_controller()
    metered(controller, real, real)
    found = np.median(controller.forecast(24).samples["demand"], axis=0)
    assert found[:3] == pytest.approx(70, rel=0.3)
    assert found[3:].max() < 5
    assert not controller.status().notes


def test_striking_an_outcome_out_takes_its_reading_too():
    real = np.random.default_rng(0).gamma(25, 2, 100)
    controller = stall_controller()
    metered(controller, real, np.where(np.arange(100) == 90, 999, real))
    (id,) = controller.status().disputed
    assert controller.forecast(24).past["demand"].max() == 999
    controller.strike(id)
    assert controller.forecast(24).past["demand"].isna().sum() == 1
    assert controller.forecast(24).samples["demand"].max() < 1.5 * real.max()


def test_a_glitch_that_the_rule_would_have_paid_for_earns_no_credit():
    def heat(action, price):
        return action * (20 - price), {}

    real = np.random.default_rng(0).uniform(5, 45, 300).tolist()
    controller, gain = Controller(System({}, [0, 1], signals=["price"], step=heat), lambda: 1), 0
    for index, price in enumerate(real):
        decision = controller.decide({"price": STUCK if index in (200, 201) else price})
        controller.observe(decision.id, reward := heat(decision.action, price)[0])
        gain += reward - heat(1, price)[0]
    status = controller.status()
    assert list(status.disputed) == [200, 201]
    assert status.gain == pytest.approx(gain, abs=50)
    assert status.allowance < 0.02 * 25 * 300


def test_a_signal_that_was_forecast_is_not_held_against_the_step_function():
    def heat(action, price):
        return action * (50 - price), {}

    controller = Controller(System({}, [0, 1], signals=["price"], step=heat))
    for index, price in enumerate(np.random.default_rng(0).uniform(5, 45, 100).tolist()):
        decision = controller.decide({"price": None if index % 10 == 9 else price})
        controller.observe(decision.id, heat(decision.action, price)[0])
    assert (controller.status().step.matched, controller.status().filled) == (1, 10)


def test_every_whole_demand_is_worked_back_exactly():
    def bake(action, demand):
        return 3 * min(action, demand) - action, {}

    controller = Controller(System({}, [200], ["demand"], step=bake))
    outside = [{"demand": each} for each in range(200)]
    assert play(controller, {}, outside, hide=["demand"])[0].tolist() == list(range(-200, 400, 3))
    assert controller.forecast(100).past["demand"].tolist() == list(range(200))


@pytest.mark.parametrize("seed", range(6))
def test_a_rare_flag_in_a_fleet_leaves_forecasts_near_the_values(seed):
    random, days = np.random.default_rng(seed), pd.date_range("2024-01-01", periods=91)
    flags = (random.random((13, 40)) < 0.1).repeat(7, axis=0).astype(int)
    demand = random.poisson(np.geomspace(0.3, 300, 40) * (1 + 1.5 * flags))
    columns = {"time": days.repeat(40), "unit": np.tile(range(40), 91)}
    system = System({}, range(9), ["demand"], ["flag"], lambda action, demand: (-demand, {}))
    for period in 14, 21, 28:
        controller = Controller(system, period=f"{period}d")
        table = pd.DataFrame(columns | {"flag": flags.ravel(), "demand": demand.ravel()})
        controller.fit(table, time="time", unit="unit")
        for unit in range(0, 40, 3):
            paths = controller.forecast(28, unit=unit).samples
            assert set(paths["flag"].ravel()) <= {0, 1}
            assert paths["demand"].mean() < 3 * demand[:, unit].mean() + 1
