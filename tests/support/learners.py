"""Learners built and fed by hand, and dense references for their confidence sets."""

import numpy as np

from driftrl.agents.contract.learner import with_room
from driftrl.agents.contract.task import Task
from driftrl.agents.recipes.registry import recipe_for
from driftrl.agents.ucrl.planning.evi import plan


def build(spec, n_states=4, n_actions=2, *, seed=0, allowed=None, reward_range=(0, 1), **told):
    allowed = np.ones((n_states, n_actions), bool) if allowed is None else allowed
    return recipe_for(spec, told).build(Task(spec, allowed, reward_range, seed))


def remember(learner, steps):
    """The learner after its memory has recorded each (pair, reward, next state)."""
    for pair, reward, next_state in steps:
        learner.memory.record(int(pair), float(reward), int(next_state))
        if learner.is_full():
            learner = with_room(learner)
    return learner


def replan(learner):
    """Plan in plain Python, and give the optimistic gain."""
    memory = learner.memory
    plan(learner.planner, learner.belief, memory.counts, memory.outlook(), learner.random)
    return learner.planner.outcome[0]["gain"]


def random_model(rng, n_states, n_actions):
    """Dense rows [pairs, S] and mean rewards [pairs]."""
    n_pairs = n_states * n_actions
    return rng.dirichlet(np.full(n_states, 0.5), n_pairs), rng.uniform(0, 0.8, n_pairs)


def random_steps(rng, rows, means, length):
    pairs = rng.integers(len(rows), size=length)
    next_states = (rows[pairs].cumsum(axis=1) > rng.random((length, 1))).argmax(axis=1)
    return list(zip(pairs, 1.0 * (rng.random(length) < means[pairs]), next_states, strict=True))


def dense_weights(counts):
    weights = np.zeros((len(counts.pairs), counts.n_states))
    for pair, row in enumerate(weights):
        for index in counts.row(pair):
            row[counts.entries[index]["state"]] += counts.entries[index]["weight"]
    return weights


def dense_box(counts, pair):
    """The Bernstein interval of every transition entry, once the pair is prepared."""
    low = np.zeros(counts.n_states)
    high = np.full(counts.n_states, min(1.0, counts.pairs[pair]["radius"]))
    for index in counts.row(pair):
        entry = counts.entries[index]
        low[entry["state"]], high[entry["state"]] = entry["low"], entry["high"]
    return low, high
