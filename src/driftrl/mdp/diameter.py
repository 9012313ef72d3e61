"""The diameter: the greatest, over ordered pairs of states, of the least expected travel time.

Each target is a stochastic shortest path problem, solved by policy iteration from a policy that
is sure to arrive. Any such policy's times are upper bounds, so a target is dropped as soon as
they fall to the greatest time already established.
"""

import math

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import ConvergenceError, InputError
from driftrl.core.limits import check_limit
from driftrl.jit.compile import kernel
from driftrl.mdp.dense_chain import Factors, new_factors
from driftrl.mdp.improvement import Improver
from driftrl.mdp.model import MDP
from driftrl.mdp.policy_iteration import improving_policies
from driftrl.mdp.rows import Rows, make_rows, source_states
from driftrl.mdp.travel import Route, longest_time, new_route, plan_route

MAX_DIAMETER_STATES = 2_500
_MAX_DENSE_STATES = 200
_OPERATIONS_PER_CALL = 30_000_000
_plan_route = kernel(plan_route)


def diameter(mdp: MDP) -> float:
    """The diameter of `mdp`: inf if some state cannot reach another, and 0 for a single state."""
    if not isinstance(mdp, MDP):
        raise InputError(f"diameter takes an MDP, not {type(mdp).__name__}")
    return diameter_of_rows(
        mdp.n_states, mdp.n_actions, mdp.starts, mdp.next_state, mdp.probability
    )


def diameter_of_rows(
    n_states: int, n_actions: int, starts: Ints, next_state: Ints, probability: Floats
) -> float:
    """`diameter` of unvalidated rows, which may hold zeros and repeat next states."""
    check_limit("for a diameter, the number of states", n_states, MAX_DIAMETER_STATES)
    rows = make_rows(n_actions, starts[: n_states * n_actions + 1], next_state, probability)
    route = new_route(rows)
    if n_states > _MAX_DENSE_STATES:
        return _sparse_diameter(rows, route)
    factors, longest = new_factors(n_states), 0.0
    batch = max(1, _OPERATIONS_PER_CALL // (rows.n_states**3 + len(rows.probability)))
    for first in range(0, n_states, batch):
        last = min(first + batch, rows.n_states)
        longest = _dense_diameter(rows, route, factors, first, last, longest)
        if math.isnan(longest):
            raise ConvergenceError("the travel times are beyond double precision")
    return longest


@kernel
def _dense_diameter(
    rows: Rows, route: Route, factors: Factors, first: int, last: int, longest: float
) -> float:
    for target in range(first, last):
        if not plan_route(rows, route, target):
            return np.inf
        longest = longest_time(rows, route, factors, target, longest)
        if math.isnan(longest):
            break
    return longest


def _sparse_diameter(rows: Rows, route: Route) -> float:
    from scipy import sparse
    from scipy.sparse import csgraph

    size, source, possible = rows.n_states, source_states(rows), rows.probability > 0
    links = (rows.probability[possible], (source[possible], rows.next_state[possible]))
    graph = sparse.csr_array(links, (size, size))
    if csgraph.connected_components(graph, connection="strong")[0] > 1:
        return math.inf
    improver, longest = Improver(rows), 0.0
    step_cost = np.where(np.diff(rows.starts) > 0, -1.0, -np.inf)
    # States that are rarely entered tend to be the far ones, and finding those early drops others.
    for target in np.argsort(graph.sum(axis=0) - graph.diagonal()).tolist():
        _plan_route(rows, route, target)
        arriving = rows._replace(probability=np.where(source == target, 0.0, rows.probability))
        stop, rewards = np.zeros(size), step_cost.copy()
        stop[target] = 1.0
        rewards.reshape(size, -1)[target] = 0.0
        for step in improving_policies(arriving, improver, rewards, route.policy, stop):
            time = float(-step.evaluation.bias.min())
            if time <= longest:
                break
        longest = max(longest, time)
    return longest
