"""Each detector's statistic against its closed form, and what an alarm clears."""

import numpy as np
import pytest
from scipy.special import gammaln, rel_entr
from scipy.stats import chi2
from support.learners import build, remember

from driftrl.agents.ucrl.memory.glr import evidence
from driftrl.agents.ucrl.memory.splits import LENGTH, Splits

S = 4


def shifting_symbols(seed, length):
    rng, row = np.random.default_rng(seed), [0.5, 0.3, 0.15, 0.05]
    return np.concatenate([rng.choice(S, length // 2, p=each) for each in (row, row[::-1])])


def test_every_cut_has_a_kept_neighbour():
    splits = Splits.new(1, 1, per_level=3)
    for length in range(1, 700):
        splits.add(0, 0.0, 0)
        kept = np.append(splits.cuts[0, :, :, LENGTH].ravel(), 0)
        cuts = np.arange(1, length + 1)
        distance = np.abs(cuts[:, None] - kept).min(axis=1)
        assert (distance <= (length - cuts) / 3).all()
        assert not distance[-6:].any()


def log_chance(symbols):
    counts = np.bincount(symbols, minlength=S)
    return gammaln(S) + gammaln(counts + 1).sum() - gammaln(len(symbols) + S)


@pytest.mark.parametrize("seed", range(3))
def test_bocpd_weighs_every_cut_as_the_closed_form_does(seed):
    detector = build("r-bocpd-ucrl2:splits=30,prior_scale=0.5", S, 1).memory.detector
    symbols = shifting_symbols(seed, 60)
    assert detector.margin(0, 0.0, symbols[0]) == -np.inf
    for n in range(2, 61):
        best = max(log_chance(symbols[:j]) + log_chance(symbols[j:n]) for j in range(1, n))
        expected = np.log(0.5 / n) + best - log_chance(symbols[:n])
        assert detector.margin(0, 0.0, symbols[n - 1]) == pytest.approx(expected)


def direct_evidence(table, cut):
    """From a row of chances per observation."""
    pooled, parts = table.mean(axis=0), (table[:cut], table[cut:])
    ratio = sum(len(part) * rel_entr(part.mean(axis=0), pooled).sum() for part in parts)
    freedom = np.count_nonzero(pooled) - 1
    if not 0 < freedom < 2 * ratio:
        return 0.0
    # Chernoff's bound, optimised on a grid from the moment generating function of χ².
    slopes = np.linspace(0, 0.5, 20_000, endpoint=False)
    found = (2 * ratio * slopes + freedom / 2 * np.log(1 - 2 * slopes)).max()
    assert found <= -chi2.logsf(2 * ratio, freedom)
    return found


@pytest.mark.parametrize("changing", ["rewards", "transitions"])
def test_the_likelihood_ratio_matches_its_closed_form(changing):
    detector = build("detect+hoeffding:threshold=2", S, 1).memory.detector
    shifting, steady = shifting_symbols(1, 128), np.random.default_rng(5).integers(S, size=128)
    levels, symbols = (shifting, steady) if changing == "rewards" else (steady, shifting)
    rewards = levels / (S - 1)
    margins = [detector.margin(0, *step) for step in zip(rewards, symbols, strict=True)]
    tables, expected = (np.c_[rewards, 1 - rewards], np.eye(S)[symbols]), []
    for cut in detector.splits.cuts[0].reshape(-1, S + 2):
        if 0 < cut[LENGTH] < 128:
            expected.append(max(direct_evidence(table, int(cut[LENGTH])) for table in tables))
            assert evidence(cut, detector.splits.totals[0]) == pytest.approx(expected[-1], abs=1e-4)
    assert max(expected) > 1
    assert margins[-1] == pytest.approx(max(expected) - 2 - np.log(128), abs=1e-4)


@pytest.mark.parametrize(
    ("spec", "after", "is_seen"),
    [
        ("detect+hoeffding", (1.0, 0), True),
        ("detect+hoeffding", (0.0, 1), True),
        ("detect+hoeffding:reset=local", (1.0, 0), True),
        ("detect+hoeffding", (0.0, 0), False),
        ("r-bocpd-ucrl2", (0.0, 1), True),
        ("r-bocpd-ucrl2", (1.0, 0), False),
    ],
)
def test_an_alarm_follows_a_change_and_clears_what_it_should(spec, after, is_seen):
    steps = [(1, 0.5, 2)] * 10 + [(0, 0.0, 0)] * 190 + [(0, *after)] * 50
    learner = remember(build(spec, S, 1), steps)
    memory, changes = learner.memory, learner.details((0, 1))["changes"]
    assert len(changes) == is_seen
    if is_seen:
        assert 200 <= changes[0] < 205
        assert memory.counts.visits(0) == 249 - changes[0]
        assert memory.counts.visits(1) == (10 if memory.is_local else 0)
        assert memory.outlook().clock == (251 if memory.is_local else 250 - changes[0])
