"""SWUCRL2-CW's and BORL's constants, EXP3.P, and BORL's blocks."""

import numpy as np
import pytest
from scipy.special import softmax
from support.learners import build, dense_weights, random_model, random_steps, remember, replan

import driftrl
from driftrl.agents.ucrl.memory.exp3p import Exp3P

# Outside compiled code, NumPy warns when the generator's state wraps around.
pytestmark = pytest.mark.filterwarnings("ignore:overflow encountered")


@pytest.mark.parametrize(
    ("told", "window", "widening"),
    [
        ({"variation_r": 5, "variation_p": 3}, 800, (4 * 0.08) ** 0.5),
        ({"variation_r": 64, "variation_p": 3, "reward_range": (0, 2)}, 400, 0.4),
        ({"budgets": "unknown"}, 800, 0.08**0.5),
        ({"budgets": "unknown", "window": 100, "widening_scale": 0.5}, 100, 0.05),
    ],
)
def test_the_window_and_widening_follow_the_paper(told, window, widening):
    learner = build("swucrl2-cw:horizon=10000", 8, 4, **told)
    assert len(learner.memory.ring) == learner.episode.cut_every == window
    assert learner.memory.outlook().transition_widening == pytest.approx(widening)


def test_only_transitions_are_widened():
    learner = build("swucrl2-cw:horizon=10000,window=1000,widening=0.25", 3, 2)
    learner = remember(learner, [(0, 0.0, 1)] * 900)
    replan(learner)
    radius = 2 * np.sqrt(2 * np.log(6 * 10_000 / 0.05) / 900)
    assert learner.planner.rewards[0, 0] == pytest.approx(radius)
    assert learner.memory.counts.pairs[0]["radius"] == pytest.approx(3**0.5 * radius + 0.25)


def test_borls_grid_and_rates():
    memory = build("borl:horizon=5000,gamma_scale=0.1", 2, 2).memory
    assert len(memory.ring) == 476
    assert sorted(set(memory.windows)) == [1, 2, 7, 21, 60, 170, 476]
    etas = 2 ** (7 / 12) * (2 * 5000**0.5) ** -(np.arange(5) / 4)
    assert memory.widenings == pytest.approx(np.tile(etas, 7))
    rate = np.sqrt(np.log(35) / (35 * 11))
    assert memory.bandit[2:] == pytest.approx((0.95 * rate, rate, 0.353), rel=1e-3)


def test_exp3p_matches_a_reference_and_draws_by_its_chances():
    bandit, random = Exp3P.new(4, 0.05, 0.02, 0.2), np.ones(1, np.uint64)
    scores, chances, payoffs = np.zeros(4), np.full(4, 0.25), np.array([0.1, 0.9, 0.5, 0.3])
    for _ in range(150):
        arm = bandit.draw(random)
        bandit.learn(arm, payoffs[arm])
        scores += (0.02 + payoffs * (np.arange(4) == arm)) / chances
        chances = 0.8 * softmax(0.05 * scores) + 0.05
        assert bandit.chances == pytest.approx(chances)
    assert chances.argmax() == 1
    drawn = np.bincount([bandit.draw(random) for _ in range(5000)]) / 5000
    assert drawn == pytest.approx(chances, abs=0.025)


def test_each_block_is_a_fresh_window_and_pays_the_bandit():
    rng = np.random.default_rng(0)
    steps = random_steps(rng, *random_model(rng, 3, 2), 900)
    memory = build("borl:horizon=500,block=60,gamma_scale=0.1", 3, 2).memory
    twin = Exp3P.new(len(memory.windows), *memory.bandit[2:])
    now, seen, arms = 0, [], set()
    for step in steps:
        arm, block = int(memory.block[0]["arm"]), now // 60
        seen.append((now, *step))
        now += 1
        assert memory.record(*step) == (now % 60 % memory.windows[arm] == 0)
        if now % 60 and rng.random() < 0.03:
            now += (gap := int(rng.choice([3, 25, 200])))
            memory.advance(gap)
        if now // 60 > block:
            twin.learn(arm, np.mean([reward for _, _, reward, _ in seen]))
            seen = []
        arms.add(arm := int(memory.block[0]["arm"]))
        weights = np.zeros((6, 3))
        for time, pair, _, next_state in seen:
            weights[pair, next_state] += time >= now - memory.windows[arm]
        assert np.array_equal(dense_weights(memory.counts), weights)
        assert memory.outlook() == (now % 60 + 1, 1, 0, memory.widenings[arm])
    assert memory.bandit.scores == pytest.approx(twin.scores)
    assert len(arms) > 5


def test_the_notes_give_the_cause():
    agents = ["swucrl2-cw:widening=3", "borl", "master", "r-bocpd-ucrl2:prior_scale=1000"]
    causes = ["covers the whole simplex", "clipped to 1", "fired 0 times", "detector restarted it"]
    results = driftrl.compare("drift", agents, horizon=2000, seeds=1, oracle=False)
    for agent, cause in zip(results, causes, strict=True):
        assert cause in " ".join(agent.runs[0].notes)
