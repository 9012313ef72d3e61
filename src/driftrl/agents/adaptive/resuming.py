"""Filling a new learner with the knowledge of another design.

Every filter starts from the known estimates. The filters nearest the known pace lead, with
variances that give each estimate the weight that it had.
"""

from typing import Any, cast

import numpy as np

from driftrl.agents.adaptive import filters
from driftrl.agents.adaptive.context import FIRST_WAVE
from driftrl.agents.adaptive.explorer import Explorer
from driftrl.agents.adaptive.learner import Adaptive
from driftrl.agents.adaptive.model import END, Model
from driftrl.agents.adaptive.planner import OnlinePlanner
from driftrl.agents.adaptive.race import LEADER, MOVES, REWARDS
from driftrl.agents.adaptive.scale import ORIGIN, span_rewards, unit_of
from driftrl.agents.adaptive.stores import holding
from driftrl.agents.adaptive.tuning import (
    MOST_SUCCESSORS,
    N_FILTERS,
    SEARCHED_PER_TRY,
    TINY,
    Tuning,
)
from driftrl.agents.contract.estimates import solve_estimated
from driftrl.agents.contract.invariants import require
from driftrl.agents.contract.knowledge import Knowledge
from driftrl.core.arrays import Floats, Ints


def resumed(learner: Adaptive, known: Knowledge, tuning: Tuning) -> Adaptive:
    """`learner` is new, and was built with the known period and this tuning."""
    model, explorer = cast(Model, learner.model), cast(Explorer, learner.explorer)
    model.skip(known.clock or 0, tuning)
    for step in known.changes.tolist():
        model.report_change(step, 0)
    if len(known.pair):
        visits = np.ceil(known.reward_samples).astype(int) if known.visits is None else known.visits
        age = np.zeros_like(visits) if known.age is None else known.age
        model = _with_series(model, known)
        _weigh(model, known, visits, age, tuning)
        explorer = explorer._replace(news=holding(explorer.news, len(visits) + 1))
        explorer.news["searched"][: len(visits)] = 1 - (1 - SEARCHED_PER_TRY) ** (visits - 1)
        _plan(model, cast(OnlinePlanner, learner.planner), explorer, known, visits, age)
    explorer.look_around(
        model.survey(), learner.planner.states_seen(), learner.planner.gain(), tuning
    )
    return learner._replace(model=model, explorer=explorer)


def _with_series(model: Model, known: Knowledge) -> Model:
    """The rewards' series come first in the pool, and then the successors'."""
    n_pairs, n_series = len(known.pair), len(known.pair) + len(known.next_state)
    counts = np.bincount(known.outcome_pair)[known.pair]
    require(counts.max() <= MOST_SUCCESSORS, "a pair has too many next states")
    model = model._replace(
        pairs=holding(model.pairs, n_pairs + 1), series=holding(model.series, n_series + 2)
    )
    model.rows[known.pair] = model.pairs["first"][:n_pairs] = np.arange(n_pairs)
    model.totals["series"], model.totals["pairs"] = n_series, n_pairs
    series, ends = model.series[:n_series], n_pairs + counts.cumsum()
    series["next"] = np.append(ends - counts, np.arange(n_pairs, n_series) + 1)
    series["next"][ends - 1] = END
    series["state"] = np.append(np.full(n_pairs, END), known.next_state)
    seen = np.append(known.reward, () if known.rewards_seen is None else known.rewards_seen)
    span_rewards(model.scale[0], seen.min(), seen.max())
    unit = unit_of(model.scale[0]) or 1.0
    means = np.append(ORIGIN + (known.reward - seen.min()) / unit, known.probability)
    series["level"] = series["anchor"] = np.outer(means, model.bank[0]["plain"])
    loadings = series["loadings"]
    if known.reward_waves is not None and known.probability_waves is not None:
        given = np.vstack([known.reward_waves / unit, known.probability_waves])
        waves = loadings[:, FIRST_WAVE:]
        waves[:, : given.shape[1]] = given[:, : waves.shape[1]]
    loadings[:, 0] = means - loadings @ model.context[0]["features"]
    return model


def _weigh(model: Model, known: Knowledge, visits: Ints, age: Ints, tuning: Tuning) -> None:
    pairs, races, totals, bank = model.pairs[: len(age)], model.races, model.totals, model.bank[0]
    pairs["visits"], pairs["last_step"] = visits, totals["now"] - age
    totals["repeats"] = (visits - 1).sum()
    error = known.reward_error / (unit_of(model.scale[0]) or 1.0)
    pairs["noise"] = error**2 * known.reward_samples
    pairs["noise_samples"] = np.minimum(visits, np.maximum(tuning.own_memory, known.reward_samples))
    noise = totals["mean_square"] = totals["surprise"] = np.average(pairs["noise"], 0, visits)
    totals["mean_error"] = np.sqrt(noise)
    if known.pace is not None:
        for race, pace in zip(races, known.pace, strict=True):
            race["against"] = _nearest_filter(bank, pace, race["may_lead"])
    leaders = races["against"][:, LEADER]
    samples = np.repeat(known.reward_samples[:, None], N_FILTERS, 1)
    if leaders[MOVES] != leaders[REWARDS]:
        samples[:, leaders[MOVES]] = known.transition_samples
    # The weights are today's, so the doubt that a filter will add for the age is taken out.
    share, variance = filters.reversion(age[:, None] * bank["rate"]), bank["variance"]
    rest = np.maximum(1 / samples - share * (2 - share) * variance, TINY)
    anchor_doubt = np.minimum(variance, rest / (2 * share**2 + TINY))
    level = rest - share**2 * anchor_doubt
    pairs["covariance"] = np.stack([level, level, level + anchor_doubt], 1) * bank["plain"]
    pairs["context_doubt"] = np.minimum(1.0, rest[:, leaders.max()])
    pairs["regression"] = _regression(model.context[0], 1 / rest[:, leaders.max()])


def _nearest_filter(bank: Any, pace: Floats, may_lead: Floats) -> int:
    """Slow filters are told apart by how much they wander in a step, which is V/τ."""
    steps, variance, is_contextual = pace
    ours, theirs = bank["variance"] * bank["rate"], variance / max(1.0, steps)
    distance = abs(np.log((ours + TINY) / (theirs + TINY)))
    distance += abs(np.log((bank["variance"] + TINY) / (variance + TINY))) / N_FILTERS
    return int(np.lexsort([distance, bank["plain"] == is_contextual, -may_lead])[0])


def _regression(context: Any, samples: Floats) -> Floats:
    """The present estimate is worth `samples`, the waves half as many, and the moods nothing."""
    features, spread = context["features"], np.tile(context["prior"], (len(samples), 1))
    if context["period"]:
        spread[:, FIRST_WAVE:] /= 1 + spread[:, FIRST_WAVE:] * samples[:, None] / 2
    covariance: Floats = spread[:, :, None] * np.eye(len(features))
    covariance[:, 0] = covariance[:, :, 0] = -spread * features
    covariance[:, 0, 0] = 1 / samples + spread @ features**2
    return covariance


def _plan(
    model: Model,
    planner: OnlinePlanner,
    explorer: Explorer,
    known: Knowledge,
    visits: Ints,
    age: Ints,
) -> None:
    n_states, n_actions = len(planner.values), explorer.options.shape[1]
    state = known.pair // n_actions
    for each in state[np.argsort(-age, kind="stable")].tolist():
        planner.note_move(each, each)
    estimates = known.estimates(len(model.rows))
    estimates.reward[known.pair] = model.series["level"][: len(age), filters.KEEPER]
    best = solve_estimated(estimates, n_states, n_actions)
    planner.values[:], planner.totals["gain"] = best.bias, best.gain[state[age.argmin()]]
    gaps = best.action_values.max(1)[state] - best.action_values.ravel()[known.pair]
    row, ahead = np.searchsorted(known.pair, known.outcome_pair), best.bias[known.next_state]
    mean = np.bincount(row, known.probability * ahead)
    luck = np.bincount(row, known.probability * (ahead - mean[row]) ** 2)
    explorer.totals["mean_gap"], explorer.totals["luck"] = gaps.mean(), np.average(luck, 0, visits)
