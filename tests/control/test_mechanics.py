"""A controller with no step function, or a wrong one."""

from copy import copy
from functools import partial

import numpy as np
import pytest
from support.systems import battery, demands, follow, order_up_to, play, sell, shop, trade

import driftrl

START = {"stock": 0}


def student_of(system):
    return driftrl.Controller(system)._loop.learner.student


def columns(*rows):
    return np.array(rows, np.float64)


def told_reward(plant, outside, skipped):
    return play(driftrl.Controller(shop(plant)), START, outside)[0][skipped:].mean()


def test_with_no_step_it_comes_close_to_being_told_it():
    controller, outside = driftrl.Controller(shop(None)), demands(500)
    rewards, *_ = play(controller, START, outside, plant=sell)
    assert rewards[250:].mean() > 1.15 * told_reward(sell, outside, 250)
    step = controller.status().step
    assert (step.checked, step.learned.corrects) == (0, ("reward", "stock"))
    assert 0 < step.learned.reward_error < 0.2 * np.abs(rewards).mean()


def test_only_the_part_of_a_step_that_is_wrong_is_corrected():
    plant, outside = partial(sell, penalty=20), demands(500)
    controller = driftrl.Controller(shop(partial(sell, penalty=1)))
    rewards, *_ = play(controller, START, outside, plant=plant)
    assert controller.status().step.learned.corrects == ("reward",)
    assert rewards[250:].mean() > 1.2 * told_reward(plant, outside, 250)


def test_noise_in_the_reward_changes_no_decision_of_a_right_step():
    random, outside = np.random.default_rng(0), demands(300)

    def noisy(**readings):
        reward, after = sell(**readings)
        return reward + random.normal(0, 1 + readings["stock"] / 4), after

    exact = play(driftrl.Controller(shop()), START, outside)[1]
    assert play(driftrl.Controller(shop()), START, outside, plant=noisy)[1] == exact


def test_it_follows_a_plant_that_changes():
    def spoiling(stock, action, demand):
        return sell(stock // 2, action, demand)

    controller = driftrl.Controller(shop())
    *_, state = play(controller, START, demands(400, mean=2))
    rewards, *_ = play(controller, state, outside := demands(400, 1, mean=2), plant=spoiling)
    assert controller.status().step.learned.changes == 1
    assert rewards[200:].mean() > 1.15 * told_reward(spoiling, outside, 200)


def test_a_reward_that_is_proportional_to_a_price_is_extended_to_spikes():
    told = battery()
    system = driftrl.System(told.state, told.actions, signals=["price"], allowed=told.allowed)
    controller = driftrl.Controller(system)
    prices = [{"price": each} for each in np.random.default_rng(0).normal(40, 20, 200)]
    play(controller, {"charge": 0}, prices, plant=trade)
    dynamics = controller._loop.learner.student.dynamics
    found = dynamics(columns([2, 2]), columns([-1, 1]), columns([400, -300])[None])
    assert found.reward[0] == pytest.approx([400 * 0.95, 300 / 0.95], rel=0.15)
    assert found.after[0, 0].tolist() == [1, 3]


@pytest.mark.parametrize("levels", [["new", "worn", "broken"], [0, 1, 2, 3, 4, 5]])
def test_the_chance_of_a_failure_is_learned(levels):
    random, count, broken = np.random.default_rng(0), 3000, len(levels) - 1
    student = student_of(driftrl.System({"wear": levels}, ["run", "idle"], inputs=["load"]))
    wear, action = random.integers(2, size=(2, count))
    after = np.where(random.random(count) < (action == 0) * (0.1 + 0.3 * wear), broken, wear)
    student.experience.add_rows(
        columns(wear, action, random.integers(3, size=count), random.normal(size=count), after).T
    )
    student.study(at_once=True)
    (found,) = student.dynamics(
        columns([0, 1, 0, 1]), columns([0, 0, 1, 1]), columns([1])[None]
    ).outcomes
    chances = (found[:, 0] * (found[:, 2] > broken - 0.5)).sum(axis=0)
    assert chances == pytest.approx([0.1, 0.4, 0, 0], abs=0.05)


def test_experience_is_bounded_and_keeps_rare_pairs():
    experience = student_of(shop(None)).experience
    experience.add_rows(columns([3, 9, 5, 0, 3], *[[3, 2, 5, 0, 3]] * 50_000))
    assert (experience.rows[:, 1] == 9).sum() == 1
    assert len(experience.rows) < 10_000


@pytest.mark.parametrize("is_late", [False, True])
def test_a_next_state_that_is_left_out_is_the_next_decisions_unless_there_is_a_gap(is_late):
    controller, ids = driftrl.Controller(shop(None)), []
    for time, stock in [(0, 1), (60, 2), (120, 3), (600, 4), (660, 5)]:
        ids.append(controller.decide({"stock": stock}, time=time).id)
        if not is_late:
            controller.observe(ids[-1], 0, {"demand": 1})
    for each in ids:
        controller.observe(each, 0, {"demand": 1})
    steps = controller._loop.learner.student.experience.steps
    found = [(before, after) for before, *_, after in steps]
    np.testing.assert_equal(found, [(1, 2), (2, 3), (3, np.nan), (4, 5)])


def test_outstanding_decisions_do_not_repeat_one_probe():
    controller = driftrl.Controller(shop(None))
    first = [controller.decide(START, unit=unit).action for unit in range(44)]
    assert np.bincount(first, minlength=11).min() >= 2


def wear_out(wear, action):
    return (
        (-500, {"wear": 0})
        if action == "repair"
        else (900 - 300 * wear**2, {"wear": min(wear + 1, 4)})
    )


def machine():
    return driftrl.System({"wear": range(5)}, ["run", "repair"])


def test_with_no_outside_readings_either_it_learns_rewards_of_any_size():
    def plant(wear, action):
        is_right = (action == "repair") == (wear >= 2.5)
        return 7e5 if is_right else -2e4, {"wear": (wear + 1.25) % 4}

    rewards, *_ = play(driftrl.Controller(machine()), {"wear": 0}, [{}] * 1000, plant=plant)
    assert rewards[-300:].mean() > 0.8 * 7e5


@pytest.mark.parametrize("step", [None, partial(sell, penalty=1)])
def test_a_saved_controller_goes_on_exactly(step, tmp_path):
    rule = order_up_to(16)
    controller = driftrl.Controller(shop(step), rule, max_loss=0.5)
    *_, state = play(controller, START, demands(150), plant=sell)
    controller.save(tmp_path / "shop.npz")
    loaded = driftrl.load_controller(tmp_path / "shop.npz", shop(step), rule)
    runs = [play(each, state, demands(100, 1), plant=sell)[1] for each in (controller, loaded)]
    assert runs[0] == runs[1]
    assert loaded.status() == controller.status()
    assert loaded.status().step.learned


def test_a_copy_of_the_fallback_goes_on_exactly():
    controller = driftrl.Controller(machine())
    *_, state = play(controller, {"wear": 0}, [{}] * 30, plant=wear_out)
    both = copy(controller), controller
    runs = [play(each, state, [{}] * 300, plant=wear_out)[1] for each in both]
    assert runs[0] == runs[1]


def test_experience_carries_over_to_a_system_with_other_levels_and_actions(tmp_path):
    controller, outside = driftrl.Controller(shop(None)), demands(60, 1)
    play(controller, START, demands(300), plant=sell)
    controller.save(tmp_path / "shop.npz")
    changed = shop(None, state={"stock": range(25)}, actions=range(10, 0, -1))
    rewards, *_ = play(
        driftrl.load_controller(tmp_path / "shop.npz", changed), START, outside, sell
    )
    assert rewards.mean() > 1.3 * follow(order_up_to(13), sell, START, outside).mean()


def test_in_compare_it_beats_the_rule_and_is_told_no_step():
    name, env = "forecast:step=learned", driftrl.make_env("cell-sleep")
    results = driftrl.compare(env, [name, "rule"], horizon=3000, seeds=[0], workers=1)
    assert results[name].reward > results["rule"].reward
    assert list(results[name].runs[0].told) == ["readings"]


def test_a_corrected_price_leaves_what_is_allowed_as_it_was():
    def step(stock, action, demand, price=2):
        sold = min(demand, stock + action)
        left = stock + action - sold
        return price * sold - action - (action > 0) - 0.4 / price * left, {"stock": left}

    system = driftrl.System(
        {"stock": range(11)},
        range(11),
        ["demand"],
        step=step,
        allowed=lambda stock, action: stock + action <= 10,
    )
    controller = driftrl.Controller(system)
    state = play(controller, {"stock": 0}, demands(300, mean=4))[2]
    dearer = lambda **readings: step(**readings, price=4)  # noqa: E731
    assert np.mean(play(controller, state, demands(200, 1, mean=4), dearer)[1][100:]) > 3.4


@pytest.mark.parametrize("seed", [2, 3, 5])
def test_a_queue_that_fills_slowly_is_not_left_full(seed):
    """Serving costs something, and has never paid by the time that the queue is full."""

    def serve(backlog, action, arrivals):
        queue = max(0, backlog + arrivals - 2 * action)
        kept = min(queue, 7)
        return 1 - 0.4 * action / 3 - 0.3 * kept / 7 - 0.3 * (queue > 7), {"backlog": kept}

    system = driftrl.System({"backlog": range(8)}, range(4), inputs=["arrivals"])
    arrivals = [{"arrivals": x} for x in np.random.default_rng(seed).poisson(0.1, 1500).tolist()]
    rewards, *_ = play(driftrl.Controller(system, seed=seed), {"backlog": 0}, arrivals, serve)
    assert rewards[750:].mean() > 0.9  # a full queue earns at most 0.7
