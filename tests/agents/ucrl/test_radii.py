from math import log, sqrt

import numpy as np
import pytest
from support.learners import build, dense_box, remember

S, A, DELTA, N, T = 4, 2, 0.1, 5000, 7001
SHARES = np.array([0.7, 0.3, 0.0, 0.0])
MEAN, VARIANCE = 0.16, 0.3 * 0.3**2 + 0.7 * 0.1**2 - 0.16**2


def prepared(spec, pair=0, **parameters):
    """The counts and optimistic reward at time T, after N visits to pair 0."""
    learner = build(spec, S, A, delta=DELTA, **parameters)
    counts = learner.memory.counts
    learner.memory.advance(T - 1)
    counts.add(0, 0.1, 0, 0.7 * N)
    counts.add(0, 0.3, 1, 0.3 * N)
    return counts, learner.belief.prepare(counts, pair, learner.memory.outlook(), learner.random)


@pytest.mark.parametrize("scale", [1, 0.01])
@pytest.mark.parametrize(
    ("spec", "clock", "delta"),
    [
        ("ucrl2", T, DELTA),
        ("sw-ucrl:window=6000", T, DELTA),
        ("ucrl2-restarts:every=5000", T - 5000, DELTA),
        # With three segments the last restart was at ⌈39³/9⌉ = 6,591.
        ("ucrl2-restarts:changes=2", T - 6590, DELTA / 9),
    ],
)
def test_the_radii_of_ucrl2(spec, clock, delta, scale):
    counts, reward = prepared(spec, confidence_scale=scale)
    reward_radius = sqrt(7 * scale * log(2 * S * A * clock / delta) / (2 * N))
    transition_radius = sqrt(14 * S * scale * log(2 * A * clock / delta) / N)
    assert reward == pytest.approx(MEAN + reward_radius)
    assert counts.pairs[0]["radius"] == pytest.approx(transition_radius)


# With V = 1/64 the second phase starts at step 4,097.
WIDENED = "widening=total,variation=0.015625,variation_r=0.02,variation_p=0.03"
SECOND_PHASE_DELTA = DELTA / (2 * 4097**2)


@pytest.mark.parametrize(
    ("restarts", "clock", "delta"), [(False, T, DELTA), (True, T - 4096, SECOND_PHASE_DELTA)]
)
def test_the_radii_of_variation_aware_ucrl(restarts, clock, delta):
    counts, reward = prepared(f"var-ucrl:{WIDENED}", restarts=restarts)
    logarithm = log(8 * S * A * clock**3 / delta)
    assert reward == pytest.approx(MEAN + 0.02 + sqrt(8 * logarithm / N))
    assert counts.pairs[0]["radius"] == pytest.approx(0.03 + sqrt(8 * S * logarithm / N))


@pytest.mark.parametrize("scale", [1, 0.01])
@pytest.mark.parametrize(
    ("spec", "delta", "widening"),
    [
        ("ucrl2b", DELTA, (0, 0)),
        (f"vb-ucrl:{WIDENED},restarts=false", DELTA, (0.02, 0.03)),
        (f"vb-ucrl:{WIDENED}", SECOND_PHASE_DELTA, (0.02, 0.03)),
    ],
)
def test_the_bernstein_intervals(spec, delta, widening, scale):
    counts, reward = prepared(spec, confidence_scale=scale)
    rate = scale * log(6 * S * A * N / delta) / N
    assert reward == pytest.approx(MEAN + 2 * sqrt(VARIANCE * rate) + 6 * rate + widening[0])
    radii = 2 * np.sqrt(SHARES * (1 - SHARES) * rate) + 6 * rate + widening[1]
    low, high = dense_box(counts, 0)
    assert low == pytest.approx(np.maximum(0, SHARES - radii))
    assert high == pytest.approx(SHARES + radii)


@pytest.mark.parametrize("name", ["ucrl2", "ucrl2b"])
def test_an_unvisited_pair_is_fully_optimistic_at_any_scale(name):
    assert prepared(name, pair=1, confidence_scale=1e-9)[1] == 1


@pytest.mark.parametrize("name", ["ucrl2", "ucrl2b"])
def test_the_optimistic_reward_is_capped(name):
    learner = remember(build(name), [(0, 0.9, 1)])
    memory = learner.memory
    assert learner.belief.prepare(memory.counts, 0, memory.outlook(), learner.random) == 1
