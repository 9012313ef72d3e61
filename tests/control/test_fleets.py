"""Units of unlike sizes under one controller."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import poisson
from shops import Ordering, history_of, play, stock_system
from support.systems import pipeline

from driftrl import Controller

SIZES = np.geomspace(0.4, 200, 60)


def mean_forecast(controller, unit, steps, **told):
    return controller.forecast(steps, unit=unit, paths=1024, **told).samples["demand"].mean(axis=0)


def test_a_new_unit_has_the_years_peak_from_the_others():
    weeks = pd.date_range("2023-01-02", periods=150, freq="7D")
    season = np.where((weeks.month == 12) & (weeks.day < 25), 3, 1)
    sales = np.random.default_rng(0).poisson(season[:, None] * SIZES)
    history = history_of(weeks, demand=sales).query("unit != 45 or time > '2025-09-20'")
    controller = Controller(pipeline())
    controller.fit(history, time="time", unit="unit")
    coming = mean_forecast(controller, 45, 5) / SIZES[45]
    assert coming[0] == pytest.approx(1, abs=0.25)
    assert coming[3:] == pytest.approx(3, abs=0.6)


@pytest.mark.parametrize("seed", range(4))
def test_paths_of_unlike_units_with_both_signs_stay_near_what_was_seen(seed):
    days = pd.date_range("2025-01-01", periods=120)
    flows = np.random.default_rng(seed).normal(size=(120, 3)).cumsum(axis=0) * [0.1, 5, 1000]
    controller = Controller(pipeline(), period=7)
    controller.fit(history_of(days, demand=flows), time="time", unit="unit")
    for unit in range(3):
        paths = controller.forecast(30, unit=unit).samples["demand"]
        assert np.abs(paths).max() < 3 * np.abs(flows).max()


@pytest.mark.parametrize(("spread", "expected"), [(0, 50), (30, 60)])
def test_a_new_units_first_value_is_believed_as_far_as_units_differ(spread, expected):
    random, days = np.random.default_rng(0), pd.date_range("2025-01-01", periods=8)
    demand = 50 + spread * random.uniform(-1, 1, 400) + random.normal(0, 5, (8, 400))
    demand[:-1, 0], demand[-1, 0] = np.nan, 60
    controller = Controller(pipeline())
    controller.fit(history_of(days, demand=demand).dropna(), time="time", unit="unit")
    paths = controller.forecast(3, unit=0).samples["demand"]
    assert paths.mean() == pytest.approx(expected, abs=3)


def test_a_promotion_multiplies_units_of_every_size():
    random, days = np.random.default_rng(1), pd.date_range("2025-01-01", periods=150)
    offers = (random.random((150, 60)) < 0.1) * (np.arange(60) % 20 != 10)
    sales = random.poisson(SIZES * np.where(offers, 2.5, 1))
    controller = Controller(pipeline(signals=["offer"]))
    controller.fit(history_of(days, demand=sales, offer=offers * 1), time="time", unit="unit")
    for unit in 10, 30, 50:
        _, plain, offered = mean_forecast(controller, unit, 3, ahead={"offer": [0, 1]})
        assert offered / plain == pytest.approx(2.5, rel=0.2)


def test_demand_that_sales_hide_is_recovered():
    wanted = np.random.default_rng(2).poisson(20, (200, 10))
    shelf = np.random.default_rng(3).integers(12, 32, wanted.shape)
    history = history_of(
        pd.date_range("2025-01-01", periods=200),
        demand=np.minimum(wanted, shelf),
        demand_censored=wanted >= shelf,
    )
    controller = Controller(pipeline())
    controller.fit(history, time="time", unit="unit")
    assert history["demand"].mean() < 18.3
    assert np.mean([mean_forecast(controller, x, 3) for x in range(10)]) == pytest.approx(
        20, abs=0.7
    )


def test_each_unit_orders_on_its_own_scale_and_costs():
    """With nothing in stock or due, the order is a newsvendor's, less a little for what is left."""
    sales, units = np.random.default_rng(4).poisson(SIZES, (80, 60)), [20, 40, 58, 59]
    controller = Controller(pipeline(2, penalty=19))
    controller.fit(
        history_of(pd.date_range("2025-01-01", periods=80), demand=sales), time="time", unit="unit"
    )
    controller.configure({"penalty": 0.05}, unit=58)
    orders = controller.decide_many(pd.DataFrame({"unit": units, "stock": 0, "due[0]": 0}))[
        "action"
    ]
    wanted = poisson.ppf([0.95, 0.95, 0.05, 0.95], SIZES[units])
    assert (np.abs(orders - wanted) <= 1.5 * np.sqrt(SIZES[units])).all()


def test_a_small_unit_is_not_stocked_like_a_large_one_in_its_first_days():
    demands = np.random.default_rng(5).poisson([0.4, 12, 250], (15, 3))
    fleet = Ordering(
        Controller(stock_system(3, 0.05, 1)), range(15), lambda _: {}, lambda *x: {"demand": x[-1]}
    )
    left, lost = play(fleet.order, demands, 3, fleet.learn)
    assert left[:, 0].max() < 40
    assert lost[8:, 2].mean() < 10
