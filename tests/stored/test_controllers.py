"""A controller file of each released format keeps opening, with what it had learned."""

import json
import shutil
from pathlib import Path

import pytest
from support.systems import battery, demands, order_up_to, play, sell, shop

import driftrl
from driftrl.service.keeper import Job, Keeper

HERE = Path(__file__).parent


def test_a_format_1_controller_opens_whole():
    # It ran 300 steps of Poisson demand with mean 8, with period=7, and has one decision pending.
    path = HERE / "controllers-1/shop.npz"
    controller = driftrl.load_controller(path, shop(), order_up_to(20))
    status = controller.status()
    assert (status.decisions, status.pending, status.period) == (301, 1, 7)
    assert (status.reward, status.gain) == (-1743, -10)
    assert controller.observe(300, -1.0, {"demand": 8})
    unguarded = driftrl.load_controller(path, shop(), rule=False)
    # With nothing left over, the order is the 80th percentile of demand.
    assert unguarded.decide({"stock": 0}).action == pytest.approx(10, abs=1)


@pytest.mark.parametrize(
    ("name", "system", "rule"),
    [
        ("batteries", battery(), lambda: 0),
        ("no-step", shop(None), None),
        ("lamp", driftrl.System({"lamp": [0, 1]}, ["wait", "press"]), None),
    ],
)
def test_a_format_1_controller_keeps_its_totals_and_pending_decisions(name, system, rule):
    facts = json.loads((HERE / "controllers-1/facts.json").read_text())[name]
    controller = driftrl.load_controller(HERE / f"controllers-1/{name}.npz", system, rule)
    held, status = facts.pop("held", []), controller.status().to_dict()
    assert {key: status[key] for key in facts} == {
        key: tuple(each) if isinstance(each, list) else each for key, each in facts.items()
    }
    assert all(controller.observe(*each) for each in held)


def test_a_format_1_controller_acts_on_what_it_had_learned():
    def load(name, system):
        return driftrl.load_controller(HERE / f"controllers-1/{name}.npz", system, False)

    # Two dear hours start at 18:00, so two units of charge are worth having by then.
    cases = {"north": ("2026-01-10T18:00", 2, 80), "south": ("2026-01-10T17:00", 1, 20)}
    batteries = load("batteries", battery())
    sold, bought = (
        batteries.decide({"charge": charge, "price": price}, unit=unit, time=time).action
        for unit, (time, charge, price) in cases.items()
    )
    assert (sold, bought) == (-1, 1)
    rewards, *_ = play(load("no-step", shop(None)), {"stock": 5}, demands(100, 3), sell)
    assert rewards.mean() > -5.5


def test_a_guarded_agent_of_format_2_keeps_its_totals():
    with pytest.warns(UserWarning, match="another design"):
        standing = driftrl.load_agent(HERE / "guarded-2/adaptive.npz").inspect().standing
    found = standing.steps, standing.gain, *standing.interval, standing.allowance
    assert found == pytest.approx((3000, 961.503, 934.593, 988.412, 21.2049), rel=1e-5)


def test_the_folder_of_a_service_that_was_killed_opens_whole(tmp_path):
    folder = shutil.copytree(HERE / "service-1", tmp_path / "state")
    keeper = Keeper(driftrl.Controller(shop(), order_up_to(20)), folder, 2**28)
    status = keeper.controller.status()
    assert (status.decisions, status.observed, status.reward) == (161, 160, -932)
    asked = {"readings": {"stock": 13}, "unit": "high street", "time": "2026-06-10"}
    again, outcome = (
        Job("decide", [asked], key="day-160"),
        Job("observe", [{"id": 160, "reward": 0}]),
    )
    answers = [[{"id": 160, "action": 6, "by": "learner"}], [{"counted": True}]]
    assert keeper.run([again, outcome]) == answers
    keeper.close()
