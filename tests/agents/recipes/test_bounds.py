"""Each δ below makes the logarithm a round number, so that the figures can be checked by eye."""

from math import exp, log

import pytest

from driftrl import bounds

T = 10**6
SIZES = {"n_states": 5, "n_actions": 4, "horizon": T, "diameter": 3}


def test_the_bounds_of_ucrl2_and_its_sliding_window():
    # D·S·√(A·ln(T/δ)) = 3·5·√(4·16) = 120.
    given = SIZES | {"delta": T / exp(16)}
    assert bounds.ucrl2_bound(**given) == pytest.approx(4_080_000)
    assert bounds.ucrl2_restarts_bound(**given, changes=7) == pytest.approx(156_000_000)
    assert bounds.sw_ucrl_bound(**given, changes=8, window=900) == pytest.approx(
        14_400 + 66.12 * 33_334 * 120
    )
    assert bounds.sw_ucrl_bound(**given, changes=8) == pytest.approx(38.94 * 2e4 * 24.32881)
    assert bounds.sw_ucrl_bound(**given, changes=0) == pytest.approx(66.12 * 1000 * 120)


def test_w_star_minimises_the_windowed_bound_and_attains_the_corollary():
    given = SIZES | {"changes": 5000}
    best = bounds.sw_ucrl_window(**given)
    shorter, at_best, longer = (
        bounds.sw_ucrl_bound(**given, window=window)
        for window in (best * 4 // 5, best, best * 5 // 4)
    )
    assert at_best < min(shorter, longer)
    assert at_best == pytest.approx(bounds.sw_ucrl_bound(**given), rel=1e-3)


def test_the_bounds_of_variation_aware_ucrl():
    given = SIZES | {"variation_r": 2, "variation_p": 2}  # V_r + D·V_p = 8
    without = bounds.var_ucrl_bound(**given, delta=160 * T**3 / exp(49), restarts=False)
    assert without == pytest.approx(32 * 15 * 14_000 + 16 * T)
    restarting = bounds.var_ucrl_bound(**given, delta=1600 * T**5 / exp(81))
    assert restarting == pytest.approx(74 * 15 * 2 * 10_000 * 18)


def test_the_bounds_of_vb_ucrl():
    given = SIZES | {"variation_r": 3, "variation_p": 5, "successors": 5}  # ΣΓ = 100
    without = bounds.vb_ucrl_bound(**given, delta=T / exp(16), restarts=False)
    assert without == pytest.approx(3 * (43 * 40_000 + 7200 * 16 * log(T)) + 21 * T)
    restarting = bounds.vb_ucrl_bound(**given, delta=2 * T**3 / exp(49))
    assert restarting == pytest.approx(3 * (163 * 20_000 * 70 + 7200 * 49 * log(2e18)))


@pytest.mark.parametrize("variation", [0, 1e-9])
@pytest.mark.parametrize(
    ("bound", "more"), [(bounds.var_ucrl_bound, {}), (bounds.vb_ucrl_bound, {"successors": 2})]
)
def test_a_schedule_that_never_restarts_has_the_bound_of_one_phase(bound, more, variation):
    given = SIZES | more | {"variation_r": variation, "variation_p": 0}
    assert bound(**given, delta=0.1) == bound(**given, delta=0.05, restarts=False) > T


def test_the_bounds_are_a_module_to_import_from():
    from driftrl.bounds import sw_ucrl_bound

    assert sw_ucrl_bound is bounds.sw_ucrl_bound


def test_the_order_of_swucrl2_cw():
    given = {"n_states": 8, "n_actions": 2, "horizon": 10**4, "diameter": 3}
    given |= {"variation_r": 10, "variation_p": 5}
    assert bounds.swucrl2_cw_bound(**given) == pytest.approx(3 * 2 * 4 * 2**0.5 * 1000)
    assert bounds.swucrl2_cw_bound(**given, window=100, widening=0.5) == pytest.approx(
        1000 + 1000 + 4000 + 3 * (500 + 8000 * 2**0.5 + 5000 + 1600 + 100)
    )
    with pytest.raises(ValueError, match="both window and widening"):
        bounds.swucrl2_cw_bound(**given, window=100)
