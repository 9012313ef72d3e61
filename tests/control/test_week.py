"""What an ordinary week brings: edits, extra calls, clock changes, closures and failed sensors."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
from support.systems import battery, demands, order_up_to, play, shop

import driftrl
from driftrl import Controller, InputError, Range, System

START, HOUR = datetime(2026, 3, 25, tzinfo=UTC), timedelta(hours=1)


def newsvendor(action, demand):
    return 4 * min(action, demand) - action, {}


def prices(values):
    return [{"price": each} for each in values]


def test_servers_follow_a_load_that_stops():
    def step(servers, action, load):
        return -action - 2 * max(load / 6 - servers, 0), {"servers": action}

    controller = Controller(System({"servers": range(16)}, range(16), ["load"], step=step))
    loads = [*np.random.default_rng(3).poisson(33, 600).tolist(), *[0] * 15]
    chosen = play(controller, {"servers": 0}, [{"load": each} for each in loads])[1]
    assert max(chosen[600:]) <= max(chosen[300:600])
    assert chosen[610:] == [0] * 5


def test_an_edited_price_is_noticed():
    price = {"sale": 4}
    system = System(
        {},
        range(20),
        ["demand"],
        step=lambda action, demand: (price["sale"] * min(action, demand) - action, {}),
    )
    controller = Controller(system)
    assert play(controller, {}, demands(150, mean=8))[1][-1] >= 9
    price["sale"] = 0.5
    assert play(controller, {}, demands(10, mean=8))[1][4:] == [0] * 6


@pytest.mark.parametrize("has_extra_calls", [False, True])
def test_told_prices_keep_their_instants_through_a_clock_change(has_extra_calls):
    values = np.random.default_rng(0).uniform(5, 45, 200)
    controller = Controller(battery(), period="24h")
    for index in range(100):
        time = (START + index * HOUR).astimezone(ZoneInfo("Europe/Paris"))
        ahead = {"price": values[index + 1 : index + 60]} if index % 24 == 12 else None
        decision = controller.decide({"charge": 0, "price": values[index]}, time=time, ahead=ahead)
        controller.observe(decision.id, None)
        if has_extra_calls and index > 85:
            controller.decide({"charge": 1, "price": values[index]}, time=time + HOUR / 60)
    coming = controller.forecast(6, time=time + HOUR).samples["price"]
    assert coming.mean(axis=0) == pytest.approx(values[100:106], rel=0.02)


def test_calls_that_are_never_observed_leave_no_trace():
    forecasts = []
    for repeats in 1, 10:
        controller = Controller(shop(), period="6h")
        for index, demand in enumerate([2, 3, 9, 8, 4, 1] * 10):
            for stock in range(repeats if index == 30 else 1):
                decision = controller.decide({"stock": stock}, time=START + index * HOUR)
            controller.observe(decision.id, None, {"demand": demand})
        forecasts.append(controller.forecast(6).to_frame())
    pd.testing.assert_frame_equal(*forecasts)


@pytest.mark.parametrize("junk", [65_535, 1e9])
def test_trust_returns_after_one_wild_telling(junk):
    values = np.random.default_rng(1).uniform(5, 45, 260)
    earned = []
    for wild in None, 100:

        def told(index, wild=wild):
            return {"ahead": {"price": [junk] * 12 if index == wild else values[index + 1 :][:12]}}

        controller = Controller(battery(), period=12)
        earned.append(
            play(controller, {"charge": 0}, prices(values[:240]), options=told)[0][130:].sum()
        )
    assert earned[1] > 0.95 * earned[0]


def test_a_shop_that_closes_at_the_weekend_orders_for_monday():
    system = System(
        {"stock": range(36)},
        range(36),
        ["demand"],
        step=lambda stock, action, demand: (newsvendor(stock, demand)[0], {"stock": action}),
    )
    days = pd.bdate_range("2025-01-06", periods=150)
    outside = [{"demand": (24, 6, 6, 6, 10)[day.weekday()] + x % 3} for x, day in enumerate(days)]
    orders = play(Controller(system), {"stock": 0}, outside, options=lambda x: {"time": days[x]})[1]
    assert min(orders[-21::5]) >= 23
    assert max(orders[-20::5]) <= 10


def test_hourly_history_serves_quarter_hours():
    times = [START + x * HOUR for x in range(-240, 0)] + [START + x * HOUR / 4 for x in range(288)]
    tariff = prices([8 if x.hour < 5 else 30 if 17 <= x.hour < 20 else 18 for x in times])
    earned = [
        play(
            Controller(battery(), period="24h"),
            {"charge": 0},
            tariff[first:],
            options=lambda x, first=first: {"time": times[first + x]},
        )[0][-192:].sum()
        for first in (0, 240)
    ]
    assert earned[0] >= earned[1] - 1e-6
    assert earned[0] > 0.95 * 2 * 4 * (30 * 0.95 - 8 / 0.95)


@pytest.mark.parametrize("seed", range(6))
def test_selling_out_does_not_become_a_habit(seed):
    controller = Controller(System({}, range(41), ["demand"], step=newsvendor), seed=seed)
    orders = play(controller, {}, demands(100, seed, mean=15), hide=["demand"])[1]
    assert 14 <= np.median(orders[-20:]) <= 21


def test_the_rule_sees_a_state_beyond_the_limits_and_acts():
    seen = []
    controller = Controller(shop(), lambda stock: seen.append(stock) or 0)
    decision = controller.decide({"stock": 35})
    assert controller.observe(decision.id, -30, {"stock": 30, "demand": 5})
    assert (seen, decision.by, controller.status().outside_limits) == ([35], "rule", 1)


def test_a_missing_signal_is_filled_from_what_was_told():
    controller = Controller(battery())
    first = controller.decide({"charge": 2, "price": 20}, ahead={"price": [90, 10, 10]})
    controller.observe(first.id, None)
    assert controller.decide({"charge": 2, "price": None}).action == -1
    assert controller.status().filled == 1


def test_instants_decide_what_is_a_retry():
    controller = Controller(shop())
    times = "2026-10-25T02:00+02:00", "2026-10-25T02:00+01:00", "2026-10-25T01:00Z"
    assert [controller.decide({"stock": 3}, time=each).id for each in times] == [0, 1, 1]
    with pytest.raises(InputError, match="time must be"):
        controller.decide({"stock": 3}, time=np.timedelta64(5, "m"))


def test_every_outcome_of_a_large_batch_counts():
    controller = Controller(shop())
    decisions = controller.decide_many(pd.DataFrame({"unit": range(10_500), "stock": 4}))
    assert controller.observe_many(decisions[["id"]].assign(demand=3))["counted"].all()
    assert controller.status().observed == 10_500


def test_a_batch_whose_rule_raises_makes_no_decision():
    controller = Controller(shop(), lambda stock: order_up_to(12)(stock) // (stock - 7) * 0)
    with pytest.raises(InputError, match="item 2"):
        controller.decide_many([{"readings": {"stock": x}, "unit": x} for x in (5, 6, 7, 8)])
    assert (controller.status().decisions, controller.status().pending) == (0, 0)


def test_a_known_reading_is_planned_for_before_it_has_ever_come():
    def step(stock, action, holiday):
        return 5 * min(stock, 1 + 6 * holiday) - stock, {"stock": action}

    system = System(
        {"stock": range(9)}, range(9), step=step, known={"holiday": lambda time: time.day == 20}
    )
    controller, orders = Controller(system), []
    for day in pd.date_range("2026-05-10", periods=12):
        orders.append(controller.decide({"stock": 0}, time=day).action)
    assert orders[2:] == [1] * 7 + [7, 1, 1]


def test_settings_hold_for_their_units_and_are_saved(tmp_path):
    system = System(
        {},
        range(20),
        ["demand"],
        step=lambda action, demand, sale: (sale * min(action, demand) - action, {}),
        settings={"sale": 10},
    )
    controller = Controller(system)
    controller.fit(pd.DataFrame({"demand": [6] * 40}))
    controller.configure({"sale": 0.5}, unit="outlet")
    controller.save(tmp_path / "c.npz")
    loaded = driftrl.load_controller(tmp_path / "c.npz", system)
    assert [loaded.decide({}, unit=x).action for x in (None, "outlet")] == [6, 0]
    with pytest.raises(InputError, match="sale"):
        loaded.configure({"sail": 1})


def test_an_edited_tariff_is_planned_for_at_once():
    tariff = {"night": 10}
    known = {"price": lambda time: tariff["night"] if time.hour < 6 else 30}
    system = System({}, [0, 1], known=known, step=lambda action, price: (action * (20 - price), {}))
    controller = Controller(system, period="24h")
    play(controller, {}, [{"price": 0}] * 12, options=lambda x: {"time": START + x * HOUR})
    assert controller.plan({}).actions["action"] == [0] * 12 + [1] * 6 + [0] * 6
    tariff["night"] = 25
    assert controller.plan({}).readings["price"] == [30] * 12 + [25] * 6 + [30] * 6
    assert controller.decide({}, time=START + 24 * HOUR).action == 0


@pytest.mark.parametrize("kind", ["signals", "inputs"])
def test_values_that_are_always_told_in_cents_are_set_aside(kind):
    values = np.random.default_rng(0).uniform(0.1, 0.3, 130)
    system = System({}, [0, 1], **{kind: ["price"]}, step=lambda action, price: (-price, {}))
    controller = Controller(system)
    for index in range(100):
        told = {"ahead": {"price": 100 * values[index + 1 :][:12]}}
        play(controller, {}, prices(values[index:][:1]), options=lambda _, told=told: told)
        if index > 90:
            seen = {"price": values[index + 1]} if kind == "signals" else {}
            assert max(controller.plan(seen, steps=8).readings["price"]) < 0.31
    assert "ignores ahead['price']" in str(controller.status())


@pytest.mark.parametrize("period", ["24h", 1, None])
def test_daily_decisions_learn_the_week_through_a_clock_change(period):
    days, week = pd.date_range("2026-01-05 05:00", periods=112, tz="Europe/Rome"), [7, 8, 9, 10, 15]
    means = np.array([*week, 20, 4]) * 10
    demand = np.random.default_rng(0).poisson(means[days.day_of_week])
    controller = Controller(System({}, range(9), ["demand"], step=newsvendor), period=period)
    controller.fit(pd.DataFrame({"time": days, "demand": demand}))
    found = controller.forecast(7).to_frame()["demand"]
    assert found.to_numpy() == pytest.approx(means, rel=0.15)
    assert found.index.equals(pd.date_range("2026-04-27 05:00", periods=7, tz="Europe/Rome"))


@pytest.mark.parametrize("closes", [False, True])
def test_a_forecast_keeps_real_times_across_a_clock_change(closes):
    hours = pd.date_range("2026-03-02", "2026-04-03", freq="h", tz="Europe/London")
    hours = hours[(hours.day_of_week < 5) & (hours.hour >= 8) & (hours.hour < 18) | (not closes)]
    past, coming = hours[hours < "2026-03-28"], hours[hours >= "2026-03-28"][:36]
    controller = Controller(System({}, range(9), ["demand"], step=newsvendor), period="24h")
    controller.fit(pd.DataFrame({"time": past, "demand": past.hour}))
    assert controller.forecast(36).times.equals(coming)


def test_plans_take_up_quarter_hours_at_once():
    times = [START + x * HOUR for x in range(-500, 0)] + [START + x * HOUR / 4 for x in range(12)]
    controller = Controller(System({}, range(9), ["demand"], step=newsvendor), period="24h")
    play(controller, {}, demands(len(times)), options=lambda x: {"time": times[x]})
    assert list(controller.forecast(200).times) == [START + x * HOUR / 4 for x in range(12, 212)]


def test_a_long_run_of_empty_shelves_does_not_raise_the_forecast_without_end():
    days = pd.date_range("2026-01-01", periods=400)
    demand = np.random.default_rng(0).poisson(np.where(np.arange(400) < 100, 75, 150))
    history = {"time": days, "demand": demand.clip(max=80), "demand_censored": demand >= 80}
    controller = Controller(System({}, Range(0, 999, whole=True), ["demand"], step=newsvendor))
    controller.fit(pd.DataFrame(history))
    assert 85 < controller.forecast(1).samples["demand"].mean() < 240
