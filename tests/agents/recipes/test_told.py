import pytest
from support.learners import build

import driftrl


@pytest.mark.parametrize(
    ("spec", "missing", "way_out"),
    [
        ("vb-ucrl", "variation_r", "variation="),
        ("vb-ucrl:variation_r=1", "variation_p", "variation="),
        ("vb-ucrl:variation=3", "phase_variations", "widening=pro-rata"),
        ("vb-ucrl:restarts=false", "variation_r", "widening=zero"),
        ("vb-ucrl:variation_r=1,variation_p=1,widening=pro-rata", "horizon", "widening=zero"),
        ("var-ucrl:variation_r=1,variation_p=1", "diameter", "variation="),
        ("sw-ucrl", "changes", "window="),
        ("sw-ucrl:changes=2", "horizon", "window="),
        ("sw-ucrl:changes=2,horizon=100", "diameter", "window="),
        ("ucrl2-restarts", "changes", "every="),
    ],
)
def test_a_missing_parameter_is_named_with_the_way_out(spec, missing, way_out):
    with pytest.raises(driftrl.InputError, match=f"must be told {missing}.*{way_out}"):
        driftrl.make_agent(spec, 3, 2)


@pytest.mark.parametrize("name", ["hindsight-fixed", "rule"])
def test_a_reference_asks_for_its_environment(name):
    with pytest.raises(driftrl.InputError, match="pass env="):
        driftrl.make_agent(name, 3, 2)


@pytest.mark.parametrize(
    ("spec", "told"),
    [
        ("ucrl2", set()),
        ("ucrl2b", set()),
        ("q-learning", set()),
        ("sw-ucrl:window=50", set()),
        ("vb-ucrl:variation=3,widening=zero", set()),
        ("ucrl2-restarts", {"changes"}),
        ("sw-ucrl", {"changes", "diameter", "horizon"}),
        ("vb-ucrl", {"variation_r", "variation_p", "phase_variations"}),
        ("var-ucrl", {"variation_r", "variation_p", "phase_variations", "diameter"}),
    ],
)
def test_an_agent_is_told_only_what_it_needs(spec, told):
    assert (
        set(driftrl.make_agent(spec, env=driftrl.make_env("switching"), horizon=500).told) == told
    )


def test_the_users_value_overrides_the_environments():
    agent = driftrl.make_agent("ucrl2-restarts:changes=9", env=driftrl.make_env("switching"))
    assert agent.told == {"changes": 9}


@pytest.mark.parametrize("table", [[], [1, 2], [(1, 2, 3)], [(-1, 0)], [(float("nan"), 0)], "x"])
def test_malformed_phase_variations_are_refused(table):
    with pytest.raises(driftrl.InputError, match="phase_variations"):
        driftrl.make_agent("vb-ucrl:variation=1", 3, 2, phase_variations=table)


@pytest.mark.parametrize(
    ("changes", "diameter", "rounded"),
    [(2, 1, 89_119), (2, 2, 141_468), (2, 5, 260_586), (4, 1, 56_142), (4, 2, 89_119)],
)
def test_the_default_window_is_w_star_capped_at_the_horizon(changes, diameter, rounded):
    told = {"changes": changes, "diameter": diameter, "horizon": 100_000, "delta": 0.1}
    window = len(build("sw-ucrl", 5, 3, **told).memory.ring)
    assert window in (min(100_000, rounded), min(100_000, rounded + 1))
    assert build("ucrl2-restarts:every=w-star", 5, 3, **told).memory.schedule.every == window


def test_without_changes_the_window_is_the_horizon():
    assert len(build("sw-ucrl:changes=0,horizon=777").memory.ring) == 777
