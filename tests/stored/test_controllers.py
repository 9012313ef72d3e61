"""A controller file of each released format keeps opening, with what it had learned."""

from pathlib import Path

import pytest
from support.systems import order_up_to, shop

import driftrl


def test_a_format_1_controller_opens_whole():
    # It ran 300 steps of Poisson demand with mean 8, with period=7, and has one decision pending.
    path = Path(__file__).parent / "controllers-1/shop.npz"
    controller = driftrl.load_controller(path, shop(), order_up_to(20))
    status = controller.status()
    assert (status.decisions, status.pending, status.period) == (301, 1, 7)
    assert (status.reward, status.gain) == (-1743, -10)
    assert controller.observe(300, -1.0, {"demand": 8})
    unguarded = driftrl.load_controller(path, shop(), rule=False)
    # With nothing left over, the order is the 80th percentile of demand.
    assert unguarded.decide({"stock": 0}).action == pytest.approx(10, abs=1)
