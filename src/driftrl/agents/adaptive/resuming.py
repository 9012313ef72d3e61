"""Filling a new learner with the knowledge of another design.

Every filter starts from the known estimates. The filters nearest the known pace lead, with
variances that give each estimate the weight that it had.
"""

import numpy as np

from driftrl.agents.adaptive import filters
from driftrl.agents.adaptive.context import Context
from driftrl.agents.adaptive.learner import Adaptive
from driftrl.agents.adaptive.model import Model
from driftrl.agents.adaptive.pace import REWARDS, TRANSITIONS
from driftrl.agents.adaptive.readout import waves_in
from driftrl.agents.adaptive.recency import move_to_front
from driftrl.agents.contract.estimates import solve_estimated
from driftrl.agents.contract.invariants import require
from driftrl.agents.contract.knowledge import Knowledge
from driftrl.core.arrays import Floats, Ints


def resumed(learner: Adaptive, known: Knowledge) -> Adaptive:
    """`learner` is new, and was built with the known period and starting policy."""
    learner.model.skip(known.clock or 0)
    for step in known.changes.tolist():
        learner.model.pace.report_change(step)
    if not len(known.pair):
        return learner
    visits = np.ceil(known.reward_samples).astype(int) if known.visits is None else known.visits
    age = np.zeros_like(visits) if known.age is None else known.age
    learner = learner._replace(model=_with_series(learner.model, known))
    _weigh(learner.model, known, visits, age)
    _plan(learner, known, visits, age)
    return learner


def _with_series(model: Model, known: Knowledge) -> Model:
    """The rewards' series come first in the pool, and then the successors'."""
    n_seen, n_series = len(known.pair), len(known.pair) + len(known.next_state)
    slot = 1 + np.arange(len(known.next_state))
    slot -= np.searchsorted(known.outcome_pair, known.outcome_pair)
    require(slot.max() < model.slots.shape[1], "a pair has too many next states")
    while len(model.series) < n_series:
        model = model.enlarged()
    model.slots[known.pair, 0] = np.arange(n_seen)
    model.slots[known.outcome_pair, slot] = np.arange(n_seen, n_series)
    model.pairs["n_series"][known.pair] = 1 + np.bincount(known.outcome_pair)[known.pair]
    model.totals["series"], model.totals["pairs"] = n_series, n_seen
    series, means = model.series[:n_series], np.append(known.reward, known.probability)
    series["state"] = np.append(np.full(n_seen, -1), known.next_state)
    series["level"] = series["anchor"] = np.outer(means, filters.PLAIN)
    loadings = model.context.loadings[:n_series]
    if known.reward_waves is not None and known.probability_waves is not None:
        given, waves = np.vstack([known.reward_waves, known.probability_waves]), waves_in(loadings)
        waves[:, : given.shape[1]] = given[:, : waves.shape[1]]
    loadings[:, 0] = means - loadings @ model.context.vectors[0]
    return model


def _weigh(model: Model, known: Knowledge, visits: Ints, age: Ints) -> None:
    pairs, races, totals = model.pairs, model.pace.races, model.totals
    pairs["visits"][known.pair], pairs["last_step"][known.pair] = visits, totals["now"] - age
    totals["repeats"] = (visits - 1).sum()
    seen = known.reward if known.rewards_seen is None else known.rewards_seen
    totals["low"], totals["high"] = seen.min(), seen.max()
    squares = np.bincount(known.outcome_pair, known.probability**2)[known.pair]
    noise = np.stack([known.reward_error**2 * known.reward_samples, 1 - squares], 1).clip(0)
    pairs["noise"][known.pair], races["noise"] = noise, np.average(noise, 0, visits)
    if known.pace is not None:
        races["leader"] = races["usual"] = [
            _nearest_filter(*each) for each in zip(known.pace, races["handicap"], strict=True)
        ]
    samples = np.repeat(known.reward_samples[:, None], filters.N_FILTERS, 1)
    if races["leader"][TRANSITIONS] != races["leader"][REWARDS]:
        samples[:, races["leader"][TRANSITIONS]] = known.transition_samples
    # The weights are today's, so the doubt that a filter will add for the age is taken out.
    share = filters.reversion(slice(None), age[:, None])  # type: ignore[arg-type]
    rest = np.maximum(1 / samples - share * (2 - share) * filters.VARIANCE, 1e-3 / samples)
    anchor_doubt = np.minimum(filters.VARIANCE, rest / (2 * share**2 + 1e-30))
    level = rest - share**2 * anchor_doubt
    covariance = np.stack([level, level, level + anchor_doubt], 1)
    pairs["covariance"][known.pair] = covariance * filters.PLAIN
    _weigh_context(model.context, known.pair, samples[:, races["leader"].max()])


def _nearest_filter(pace: Floats, handicap: Floats) -> int:
    steps, variance, is_contextual = np.maximum(pace, 1e-30)
    distance = abs(np.log(steps * filters.RATE)) + abs(np.log(variance / filters.VARIANCE))
    return int(np.argmin(distance + 1e3 * abs(filters.CONTEXTUAL - is_contextual) + handicap))


def _weigh_context(context: Context, pairs: Ints, samples: Floats) -> None:
    """The present estimate is worth `samples`, the waves half as many, and the moods nothing."""
    features, spread = context.vectors[0], np.tile(context.prior, (len(pairs), 1))
    waves = waves_in(spread)
    waves /= 1 + waves * samples[:, None] / 2
    covariance = spread[:, :, None] * np.eye(len(features))
    covariance[:, 0] = covariance[:, :, 0] = -spread * features
    covariance[:, 0, 0] = 1 / samples + spread @ features**2
    context.covariance[pairs] = covariance


def _plan(learner: Adaptive, known: Knowledge, visits: Ints, age: Ints) -> None:
    states, summary, interest = learner.states[:-1], learner.summary, learner.interest.pairs
    n_states, n_actions = len(states), learner.options.shape[1]
    state = known.pair // n_actions
    for each in state[np.argsort(-age, kind="stable")].tolist():
        move_to_front(learner.states, each, states["tried"][each] > 0)
        states["tried"][each] += 1
    states["visits"] = np.bincount(state, visits, n_states)
    summary["states_seen"] = np.count_nonzero(states["visits"])
    best = solve_estimated(known.estimates(len(interest)), n_states, n_actions)
    states["value"], states["greedy"] = best.bias, best.policy
    summary["gain"] = best.gain[state[age.argmin()]]
    gaps = best.action_values.max(1)[state] - best.action_values.ravel()[known.pair]
    summary["mean_gap"] = np.average(gaps)
    # The tests for change need the usual size of a surprise, or every step would be one.
    row, ahead = np.searchsorted(known.pair, known.outcome_pair), best.bias[known.next_state]
    mean = np.bincount(row, known.probability * ahead)
    luck = np.bincount(row, known.probability * (ahead - mean[row]) ** 2)
    power = interest["power"][known.pair] = luck + learner.model.pairs["noise"][known.pair, REWARDS]
    summary["surprise_power"], summary["next_value_power"] = np.average([power, luck], 1, visits)
    interest["novelty"][known.pair] *= learner.tuning["novelty_decay"] ** (visits - 1)
