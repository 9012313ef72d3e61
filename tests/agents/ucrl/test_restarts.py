from fractions import Fraction
from math import ceil

import numpy as np
import pytest
from support.learners import build, remember

import driftrl
from driftrl.agents.contract.task import Task
from driftrl.agents.recipes.registry import recipe_for
from driftrl.agents.ucrl.memory.schedules import CubicSchedule, VariationSchedule, phase_starts


def test_the_schedule_at_the_papers_own_budget():
    lengths = np.diff(phase_starts(VariationSchedule(5540.09), 100_000), append=100_001)
    assert (len(lengths), lengths.max(), (lengths == 1).sum()) == (20_144, 14, 5540)


@pytest.mark.parametrize("variation", ["0.1", "0.37", "1", "3", "250.5", "1e200"])
def test_phase_lengths_agree_with_exact_arithmetic(variation):
    lengths = np.diff(phase_starts(VariationSchedule(float(variation)), 5000))
    phases = range(1, len(lengths) + 1)
    assert len(lengths) > 2
    assert lengths.tolist() == [ceil(i**2 / Fraction(variation) ** 2) for i in phases]


@pytest.mark.parametrize("variation", [0.0, 1e-200, 1e-9])
def test_negligible_variation_gives_one_phase(variation):
    assert phase_starts(VariationSchedule(variation), 10**9).tolist() == [1]


@pytest.mark.parametrize("segments", [1, 2, 3, 8, 1000])
def test_cubic_restarts_agree_with_exact_arithmetic(segments):
    exact = {-(-(i**3) // segments**2) for i in range(1, 5000)}
    starts = phase_starts(CubicSchedule(float(segments)), 100_000)
    assert starts.tolist() == sorted(start for start in exact if start <= 100_000)


def test_two_changes_make_95_starts():
    assert len(phase_starts(build("ucrl2-restarts:changes=2").memory.schedule, 100_000)) == 95


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("vb-ucrl", 2 * 3 + 5),
        ("vb-ucrl:variation=0.5", 0.5),
        ("var-ucrl:diameter=7", 3 + 7 * 5),
        ("var-ucrl:schedule=vb-ucrl", 2 * 3 + 5),
    ],
)
def test_each_agent_has_its_own_schedule_on_rescaled_rewards(spec, expected):
    learner = build(spec, reward_range=(-1, 3), variation_r=12, variation_p=5, widening="zero")
    assert learner.memory.schedule.variation == expected


def test_a_phase_has_fresh_counts_its_own_clock_and_its_own_confidence():
    learner = build("vb-ucrl:variation=1,widening=zero")
    for start, length in [(1, 1), (2, 4), (6, 9), (15, 16)]:
        for elapsed in range(length):
            outlook = learner.memory.outlook()
            assert (outlook.clock, learner.memory.counts.visits(0)) == (elapsed + 1, elapsed)
            assert outlook.delta_share == pytest.approx(1 / (2 * start**2))
            assert learner.memory.record(0, 1.0, 0) == (elapsed == length - 1)


def test_idle_time_crosses_phases():
    learner = remember(build("vb-ucrl:variation=1,widening=zero"), [(0, 1, 0)] * 2)
    learner.advance(14)
    assert (learner.memory.outlook().clock, learner.memory.counts.visits(0)) == (3, 0)


def widenings(memory, phase_lengths):
    found = []
    for length in phase_lengths:
        found.append(memory.outlook()[2:])
        memory.advance(length)
    return np.array(found)


@pytest.mark.parametrize("name", ["vb-ucrl", "var-ucrl"])
@pytest.mark.parametrize(
    ("widening", "expected"),
    [
        ("zero", [(0, 0)] * 3),
        ("total", [(3, 5)] * 3),
        ("pro-rata", [(0.03, 0.05), (0.12, 0.2), (0.27, 0.45)]),
        ("phase", [(0.1, 0.3), (0.2, 0), (0.2, 0)]),
    ],
)
def test_the_four_widenings(name, widening, expected):
    learner = build(
        f"{name}:variation=1,variation_r=6,variation_p=5,horizon=100,widening={widening}",
        reward_range=(0, 2),
        phase_variations=[(0.2, 0.3), (0.4, 0)],
    )
    assert widenings(learner.memory, [1, 4, 9]) == pytest.approx(np.array(expected))


def test_a_phase_is_widened_by_the_changes_strictly_inside_it():
    before = driftrl.MDP([[[1, 0]], [[0.5, 0.5]]], [[0.1], [0.5]])
    after = driftrl.MDP([[[0.8, 0.2]], [[0.5, 0.5]]], [[0.1], [0.8]])
    # Phases of 1, 4 and 9 steps: a change between the first two, then one and two inside.
    env = driftrl.Environment([before, after], [0, 1, 1, 1, 0, 0, 1, 1, 0, 0, 0, 0, 0, 0])
    task = Task("vb-ucrl", env.allowed, env.reward_range, 0, env.informant(None, 0))
    memory = recipe_for("vb-ucrl:variation=1").build(task).memory
    assert widenings(memory, [1, 4, 9]) == pytest.approx(np.array([(0, 0), (0.3, 0.4), (0.6, 0.8)]))
