"""Whole runs: who learns, who cannot, and what the results say about it."""

import numpy as np
import pytest

import driftrl
from driftrl.evaluation.compare import CALIBRATED_VB_UCRL


def run(env, agent, horizon=100_000):
    return driftrl.compare(env, [agent], horizon=horizon, seeds=1).runs[0]


@pytest.mark.parametrize(
    ("agent", "cause"),
    [
        ("vb-ucrl", "its schedule makes 20,"),
        ("vb-ucrl:variation=5540.09", "20,144 phases of at most 14 steps"),
        ("var-ucrl", "phases of one step"),
        ("vb-ucrl:restarts=false", "its widening averages 1,9"),
        ("sw-ucrl:window=100", "window of 100 steps"),
        ("ucrl2-restarts:every=50", "2,000 phases of at most 50 steps"),
    ],
)
def test_an_agent_that_cannot_learn_says_why(agent, cause):
    result = driftrl.compare("drift", [agent], seeds=5)[agent]
    (note,) = result.notes
    assert note.startswith("cannot learn here")
    assert cause in note
    assert abs(result.score) < 0.1


def test_an_agent_above_chance_is_only_said_to_be_held_back():
    (result,) = driftrl.compare("switching:changes=0", ["ucrl2-restarts:every=1000"], seeds=2)
    assert result.score > 0.02
    assert result.notes[0].startswith("is held back here: its schedule")


def test_a_short_horizon_is_not_blamed_on_the_window():
    (note,) = run("switching:changes=0", "sw-ucrl", horizon=200).notes
    assert "still too wide" in note


@pytest.mark.parametrize(
    ("env", "agent"),
    [
        ("drift", CALIBRATED_VB_UCRL),
        ("riverswim", "vb-ucrl"),
        ("switching:changes=0", "ucrl2"),
        ("switching:changes=0", "sw-ucrl"),
        ("switching", "sw-ucrl:window=10000"),
        ("switching", "q-learning"),
        ("riverswim", "hindsight-fixed"),
    ],
)
def test_an_agent_that_does_well_has_no_note(env, agent):
    result = run(env, agent)
    assert result.notes == ()
    assert result.score > 0.4


def test_a_window_that_covers_the_horizon_is_pointed_out():
    assert any(note.startswith("never forgets") for note in run("switching", "sw-ucrl").notes)


def test_ucrl2b_has_the_regret_of_the_peer():
    """statisticalrl 2.2507 gave 4,710 ± 176 over ten seeds. Its logarithm has 18 in place of 6."""
    results = driftrl.compare(
        "riverswim:left_reward=0.005,noise=none",
        [f"ucrl2b:delta={0.05 / 3}"],
        horizon=100_000,
        seeds=40,
        gain_regret=True,
    )
    regrets = [each.gain_regret for each in results.runs]
    standard_error = np.hypot(176, np.std(regrets, ddof=1) / np.sqrt(len(regrets)))
    assert np.mean(regrets) == pytest.approx(4710, abs=2 * standard_error)
