"""The least expected times to reach one target state."""

from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import compiled_apart, kernel
from driftrl.mdp.dense_chain import Factors, factorise, fill_total
from driftrl.mdp.rows import Rows, chance_of_leaving, expected_change

_MAX_ITERATIONS = 200
_TIE = 1e-11


class Route(NamedTuple):
    """A policy and its travel times, work space, and the outcomes that lead into each state."""

    policy: Ints
    time: Floats
    correction: Floats
    stop: Floats
    is_settled: Ints
    chance: Floats
    cost: Floats
    arrival_starts: Ints
    arrival_pair: Ints
    arrival_chance: Floats


def new_route(rows: Rows) -> Route:
    size, pairs, entries = rows.n_states, len(rows.starts) - 1, len(rows.probability)
    route = Route(
        np.zeros(size, np.int64),
        np.empty(size),
        np.empty(size),
        np.zeros(size),
        np.empty(size, np.int64),
        np.empty(pairs),
        np.empty(pairs),
        np.zeros(size + 2, np.int64),
        np.empty(entries, np.int64),
        np.empty(entries),
    )
    _list_arrivals(rows, route)
    return route


@kernel
def _list_arrivals(rows: Rows, route: Route) -> None:
    starts = route.arrival_starts
    for entry in range(len(rows.next_state)):
        starts[rows.next_state[entry] + 2] += 1
    for state in range(rows.n_states):
        starts[state + 2] += starts[state + 1]
    for pair in range(len(route.cost)):
        for entry in range(rows.starts[pair], rows.starts[pair + 1]):
            slot = starts[rows.next_state[entry] + 1]
            route.arrival_pair[slot], route.arrival_chance[slot] = pair, rows.probability[entry]
            starts[rows.next_state[entry] + 1] += 1


@compiled_apart
def plan_route(rows: Rows, route: Route, target: int) -> bool:
    """Find a policy that is sure to reach `target`, and say whether one exists.

    This is Dijkstra's method, pretending that an action which misses the settled states stays put.
    """
    for state in range(rows.n_states):
        route.time[state], route.is_settled[state] = np.inf, 0
    for pair in range(len(route.cost)):
        route.chance[pair], route.cost[pair] = 0.0, 1.0
    route.time[target] = 0.0
    for _ in range(rows.n_states):
        nearest, least = 0, np.inf
        for state in range(rows.n_states):
            if route.time[state] < least and not route.is_settled[state]:
                nearest, least = state, route.time[state]
        if least == np.inf:
            return False
        route.is_settled[nearest] = 1
        for slot in range(route.arrival_starts[nearest], route.arrival_starts[nearest + 1]):
            pair = route.arrival_pair[slot]
            route.chance[pair] += route.arrival_chance[slot]
            route.cost[pair] += route.arrival_chance[slot] * least
        for slot in range(route.arrival_starts[nearest], route.arrival_starts[nearest + 1]):
            pair = route.arrival_pair[slot]
            state, time = pair // rows.n_actions, route.cost[pair] / route.chance[pair]
            if time < route.time[state] and not route.is_settled[state]:
                route.time[state], route.policy[state] = time, pair - state * rows.n_actions
    return True


@compiled_apart
def longest_time(rows: Rows, route: Route, factors: Factors, target: int, known: float) -> float:
    """The greater of `known` and the least time from the farthest state; NaN if out of reach."""
    time, correction, policy = route.time, route.correction, route.policy
    for _ in range(_MAX_ITERATIONS):
        policy[target] = -1
        factorise(factors, rows, policy, route.stop)
        for state in range(rows.n_states):
            time[state] = 1.0
            if state != target and factors.leaving[state] == 0:
                return np.nan
        fill_total(factors, time)
        longest = total = 0.0
        for state in range(rows.n_states):
            longest = max(longest, time[state])
            total += time[state]
        if not total < np.inf:
            return np.nan
        if longest <= known:
            return known
        # Long times round away the differences that rank actions; a second solve restores them.
        for state in range(rows.n_states):
            pair = state * rows.n_actions + max(0, policy[state])
            correction[state] = 1 + expected_change(rows, state, pair, time)[0]
        fill_total(factors, correction)
        if not _shorten(rows, route, target):
            return longest
    return np.nan


@compiled_apart
def _shorten(rows: Rows, route: Route, target: int) -> bool:
    has_changed = False
    for state in range(rows.n_states):
        best, current = 0.0, route.policy[state]
        for action in range(rows.n_actions):
            if state != target and action != current:
                pair = state * rows.n_actions + action
                change, size = expected_change(rows, state, pair, route.time)
                extra, extra_size = expected_change(rows, state, pair, route.correction)
                saving = -(1 + change + extra)
                if saving > _TIE + 1e-14 * (size + extra_size):
                    saving /= chance_of_leaving(rows, state, pair)
                    if saving > best:
                        best, route.policy[state], has_changed = saving, action, True
    return has_changed
