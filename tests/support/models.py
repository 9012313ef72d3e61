"""Textbook models, random small ones, and their answers by brute force in exact fractions."""

from fractions import Fraction
from itertools import product

import numpy as np

from driftrl.mdp.model import MDP


def river_swim(size):
    inner, last = np.arange(1, size - 1), size - 1
    every = np.arange(size)
    groups = [
        (every, 0, np.maximum(every - 1, 0), 1.0, 0.05 * (every == 0)),
        (0, 1, [0, 1], [0.4, 0.6], 0.0),
        (last, 1, [last - 1, last], [0.4, 0.6], 1.0),
        *(
            (inner, 1, inner + move, chance, 0.0)
            for move, chance in enumerate([0.05, 0.6, 0.35], -1)
        ),
    ]
    return from_groups(groups, size, 2)


def from_groups(groups, n_states, n_actions):
    """A model from groups of (state, action, next state, probability, reward) that broadcast."""
    columns = zip(*(np.broadcast_arrays(*map(np.atleast_1d, each)) for each in groups), strict=True)
    return MDP.from_outcomes(*map(np.concatenate, columns), n_states=n_states, n_actions=n_actions)


def random_small(seed, rare=1.0, most_successors=2):
    """Often multichain or periodic, with tied rewards. Some outcomes are scaled by `rare`."""
    rng = np.random.default_rng(seed)
    size, n_actions = rng.integers(2, 6), rng.integers(1, 4)
    transitions = np.zeros((size, n_actions, size))
    for row in transitions.reshape(-1, size):
        for state in rng.integers(size, size=rng.integers(1, most_successors + 1)):
            row[state] += rng.uniform(0.1, 1) * rng.choice([1, rare])
    allowed = rng.random((size, n_actions)) < 0.7
    allowed[np.arange(size), rng.integers(n_actions, size=size)] = True
    rewards = rng.integers(5, size=allowed.shape) / 4
    return MDP(transitions / transitions.sum(axis=2, keepdims=True), rewards, allowed)


def all_policies(mdp):
    return product(*map(np.flatnonzero, mdp.allowed))


def exact_total(chain, rewards, stop):
    """Solve (I − P + diag(stop))·x = rewards, with P's diagonal making each row sum to one."""
    size = len(rewards)
    system = [[-Fraction(entry) for entry in row] for row in chain]
    for state, row in enumerate(system):
        row[state] += stop[state] - sum(row)
        row.append(Fraction(rewards[state]))
    for state, pivot in enumerate(system):
        for row in system:
            if row is not pivot and row[state]:
                factor = row[state] / pivot[state]
                row[:] = [mine - factor * its for mine, its in zip(row, pivot, strict=True)]
    return np.array([system[state][size] / system[state][state] for state in range(size)])


VANISHING = Fraction(1, 2**700)


def exact_values(mdp, policy):
    """Gain and bias, from the expansion gain/ρ + bias + O(ρ) of the value at discount rate ρ."""
    chosen = np.arange(mdp.n_states), list(policy)
    chain, stop = mdp.dense_transitions()[chosen], [VANISHING] * mdp.n_states
    once = exact_total(chain, mdp.rewards[chosen], stop)
    twice = exact_total(chain, mdp.rewards[chosen], [2 * rate for rate in stop])
    return (once * VANISHING).astype(float), (2 * twice - once).astype(float)


def brute_force_gain(mdp):
    states, dense = np.arange(mdp.n_states), mdp.dense_transitions()
    stop = [VANISHING] * mdp.n_states
    totals = [
        exact_total(dense[states, policy], mdp.rewards[states, policy], stop)
        for policy in all_policies(mdp)
    ]
    return (np.max(totals, axis=0) * VANISHING).astype(float)


def brute_force_diameter(mdp):
    states, dense, longest = np.arange(mdp.n_states), mdp.dense_transitions(), 0
    for target in states:
        away = (states != target).astype(float)
        times = [
            exact_total(dense[states, policy] * away[:, None], away, [VANISHING] * len(states))
            for policy in all_policies(mdp)
            if policy[target] == mdp.allowed[target].argmax()
        ]
        longest = max(longest, np.min(times, axis=0).max())
    return float(longest) if longest * VANISHING < 1e-60 else np.inf


def random_graph(size, n_actions, successors, seed=0, blocks=1):
    """Random successors, within `blocks` equal groups of states that never meet."""
    rng, width = np.random.default_rng(seed), size // blocks
    state, action, _ = np.indices((size, n_actions, successors))
    target = state // width * width + rng.integers(width, size=state.shape)
    chance = rng.dirichlet(np.ones(successors), (size, n_actions))
    reward = rng.random((size, n_actions, 1))
    return MDP.from_outcomes(
        state, action, target, chance, reward, n_states=size, n_actions=n_actions
    )


def ring(size):
    """Move on for nothing, or stay: state 0 pays 1 and the others 0.5."""
    state = np.arange(size)
    stay = (state, 1, state, 1.0, np.where(state == 0, 1.0, 0.5))
    return from_groups([(state, 0, (state + 1) % size, 1.0, 0.0), stay], size, 2)


def grid(side, slip):
    """Four moves, each replaced by a random one with chance `slip`. The first corner pays 1."""
    state = np.arange(side**2)
    row, column = np.divmod(state, side)
    ends = [
        np.clip(row + down, 0, side - 1) * side + np.clip(column + right, 0, side - 1)
        for down, right in [(0, 1), (1, 0), (0, -1), (-1, 0)]
    ]
    groups = [
        (state, action, end, slip / 4 + (1 - slip) * (move == action), 1.0 * (state == 0))
        for action in range(4)
        for move, end in enumerate(ends)
    ]
    return from_groups(groups, side**2, 4)


def lock(depth):
    """Each try advances with chance 0.1, else restarts. The end pays 1; idling at 0 pays 0.5."""
    state = np.arange(depth)
    tries = [(state, 1, state + 1, 0.1, 0), (state, 1, 0, 0.9, 0)]
    return from_groups([*tries, (0, 0, 0, 1, 0.5), (depth, 1, depth, 1, 1)], depth + 1, 2)
