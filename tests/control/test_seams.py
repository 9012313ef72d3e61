"""Plans and forecasts as users see them, and parts of their own in the place of ours."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from support.systems import (
    battery,
    demands,
    home,
    home_days,
    home_rule,
    order_up_to,
    play,
    run,
    sell,
    shop,
)

import driftrl
from driftrl import Controller, InputError


class Repeating:
    """A forecaster that knows the period."""

    def sample(self, history, steps, n):
        return {
            name: np.tile(np.resize(past.to_numpy()[-5:], steps), (n, 1))
            for name, past in history.items()
        }


class Fixed(NamedTuple):
    action: np.ndarray
    memory: None = None

    def act(self, lead, states, given):
        return np.zeros((1, states.shape[1]))


class Exhaustive:
    """A planner that tries every sequence of three actions on the mean forecast."""

    def plan(self, question):
        sequences = np.array(list(product([-1.0, 0.0, 1.0], repeat=3))).T
        given = question.forecast.paths(3, 32).mean(axis=2)
        states, total = np.repeat(question.state[:, None], 27, axis=1), 0
        for actions, drivers in zip(sequences, given, strict=True):
            moves = question.dynamics(states, actions[None].copy(), drivers[None, :, None])
            total += np.where(moves.checks[0, 0] > 0, moves.reward[0], -np.inf)
            states = np.nan_to_num(moves.after[0])
        return Fixed(sequences[:1, total.argmax()])


@pytest.mark.parametrize("system", [battery(), home()], ids=["grid", "additive"])
def test_a_users_forecaster_is_planned_on(system):
    cycle = [30.0, 5.0, 20.0, 45.0, 10.0]
    controller = Controller(system, forecaster=Repeating())
    controller.fit(pd.DataFrame({"price": cycle, "draw": 0.0}))
    assert controller.forecast(7).samples["price"][0].tolist() == [*cycle, *cycle[:2]]
    plan = controller.plan(dict.fromkeys(system.state, 0) | {"price": 30}, steps=5).to_frame()
    assert np.sign(plan.iloc[:, 0].round(1)).tolist()[1::2] == [1, -1]


def test_a_users_forecaster_that_fails_is_named_and_changes_nothing():
    class Short:
        def sample(self, history, steps, n):
            return {"price": np.ones((n, 1))}

    guarded = Controller(battery(), lambda: 0, forecaster=Short(), paused=True)
    assert guarded.decide({"charge": 0, "price": 1}).by == "rule"
    assert "stood in" in str(guarded.status())
    controller = Controller(battery(), forecaster=Short())
    with pytest.raises(InputError, match="shape"):
        controller.decide({"charge": 0, "price": 1})
    assert controller.status().decisions == 0


def test_the_status_scores_a_users_forecaster_and_misses_it_on_loading(tmp_path):
    class Ten:
        def sample(self, history, steps, n):
            return dict.fromkeys(history, np.full((n, steps), 10.0))

    controller = Controller(home(), forecaster=Ten())
    run(controller, {"charge": 0, "tank": 0}, [{"price": 4, "draw": 1}] * 12)
    errors = [each.error for each in controller.status().forecasts.values()]
    assert errors == pytest.approx([6, 9], rel=0.1)
    controller.save(tmp_path / "c.npz")
    assert "forecaster of your own" in driftrl.load_controller(tmp_path / "c.npz", home()).notes[0]
    with pytest.raises(InputError, match="another system"):
        driftrl.load_controller(tmp_path / "c.npz", shop())


def test_a_users_planner_acts():
    controller, values = Controller(battery(), planner=Exhaustive()), [10, 40] * 10
    told = play(
        controller,
        {"charge": 0},
        [{"price": x} for x in values[:12]],
        options=lambda x: {"ahead": {"price": values[x + 1 :]}},
    )
    assert told[1] == [1, -1] * 6
    assert controller.status().planner == "Exhaustive"


@pytest.mark.parametrize(
    ("system", "rule", "state", "outside"),
    [
        (shop(), order_up_to(18), {"stock": 3}, demands(60)),
        (home(), home_rule, {"charge": 0, "tank": 3}, home_days(8)),
    ],
    ids=["grid", "additive"],
)
def test_a_plan_is_the_next_decision_and_changes_nothing(system, rule, state, outside):
    asked, quiet = (Controller(system, rule, period=8, max_loss=1) for _ in range(2))
    state = run(quiet, state, outside[:-8]) and run(asked, state, outside[:-8])[2]
    for readings in outside[-8:]:
        plan = asked.plan(state | {x: readings[x] for x in system.signals}, steps=16)
        asked.forecast(5)
        _, (decision,), after = run(asked, state, [readings])
        assert (decision, decision.by) == (run(quiet, state, [readings])[1][0], "learner")
        assert (plan.action, plan.rule_action) == (
            decision.action,
            rule(*[state[x] for x in state][-1:]),
        )
        state = after
    assert plan.expected > plan.rule_expected
    assert len(plan.to_frame()) == 16


def test_a_plans_course_follows_the_step_function():
    controller = Controller(shop())
    play(controller, {"stock": 3}, demands(80))
    rows = controller.plan({"stock": 2}, steps=6).to_frame()
    steps = [sell(x.stock, x.action, x.demand) for x in rows.itertuples()]
    assert rows["reward"].tolist() == [reward for reward, _ in steps]
    assert rows["stock"].tolist() == [2, *(after["stock"] for _, after in steps[:-1])]


def test_paths_match_a_known_autoregression():
    random, values = np.random.default_rng(0), [0.0]
    for noise in random.normal(size=6000):
        values.append(0.8 * values[-1] + noise)
    controller = Controller(battery())
    controller.fit(pd.DataFrame({"price": [*values, 3.0]}))
    paths, leads = controller.forecast(12, paths=4096).samples["price"], np.arange(1, 13)
    assert paths.mean(axis=0) == pytest.approx(3 * 0.8**leads, abs=0.5)
    assert paths.std(axis=0) == pytest.approx(np.sqrt((1 - 0.64**leads) / 0.36), rel=0.15)
    assert np.corrcoef(paths[:, -2:].T)[0, 1] == pytest.approx(0.8, abs=0.06)


def test_scenarios_are_hedged_against():
    system = driftrl.System(
        {},
        range(30),
        ["demand"],
        step=lambda action, demand: (10 * min(action, demand) - action, {}),
    )
    told = [[[12]], [[4], [4], [20], [20]]]
    assert [Controller(system).decide({}, ahead={"demand": x}).action for x in told] == [12, 20]


def test_the_figures_draw_what_the_tables_hold():
    controller = Controller(home(), home_rule, period="8h")
    times = pd.date_range("2026-01-01", periods=40, freq="h", tz="Europe/Oslo")
    controller.fit(pd.DataFrame(home_days(5)).assign(time=times))
    plan = controller.plan({"charge": 0, "tank": 3, "price": 2}, steps=8)
    panels = {x.get_ylabel(): x.lines for x in driftrl.plan_figure(plan).axes}
    for line, column in zip(panels["heater"], ["heater", "rule_heater"], strict=True):
        assert list(line.get_ydata()) == plan.to_frame()[column].tolist()
    past, mean = driftrl.forecast_figure(plan.forecast).axes[0].lines
    assert list(past.get_ydata())[-1] == 10
    assert list(mean.get_ydata()) == plan.forecast.to_frame()["price"].tolist()


def test_the_sun_is_not_forecast_to_shine_at_night():
    hours, controller = np.arange(24 * 20) % 24, Controller(shop(), period=24)
    days = np.random.default_rng(1).uniform(1, 5, 20).repeat(24)
    controller.fit(
        pd.DataFrame({"demand": days * np.sin((hours - 6) * np.pi / 12).clip(0).round(3)})
    )
    paths = controller.forecast(48).samples["demand"]
    assert not paths[:, 19:30].any()
    assert days.min() < paths[:, 12].mean() < days.max()


def test_a_lasting_shock_widens_the_sum_as_a_random_walk_would():
    controller = Controller(battery())
    controller.fit(pd.DataFrame({"price": np.random.default_rng(0).normal(size=8000).cumsum()}))
    sums = controller.forecast(10, paths=4096).samples["price"].sum(axis=1)
    assert sums.std() == pytest.approx(np.sqrt((np.arange(1, 11) ** 2).sum()), rel=0.15)


def test_an_inputs_paths_follow_those_of_the_signal_that_causes_it():
    heat, noise = np.random.default_rng(0).normal(size=(2, 2000))
    system = driftrl.System({}, [0], ["demand"], ["heat"], step=lambda: (0, {}))
    controller = Controller(system)
    controller.fit(pd.DataFrame({"heat": heat, "demand": 3 * heat + noise}))
    paths = {name: each[:, 2] for name, each in controller.forecast(3, paths=2048).samples.items()}
    assert paths["demand"].std() == pytest.approx(np.sqrt(10), rel=0.15)
    assert np.corrcoef(paths["heat"], paths["demand"])[0, 1] == pytest.approx(3 / 10**0.5, abs=0.05)
