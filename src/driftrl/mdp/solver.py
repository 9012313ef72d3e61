"""The optimal gain g and a policy that attains it from every state.

They solve the multichain optimality equations

    max_a Σ_j p(j|s,a)·g(j) = g(s)
    max_a r(s,a) + Σ_j p(j|s,a)·h(j) = g(s) + h(s)    over the actions that attain the first.

Value iteration is tried first, and policy iteration takes over when that is slow. Both see rewards
scaled to [0, 1], so their tolerances are relative to the span of the rewards.
"""

from collections import deque
from dataclasses import dataclass

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import ConvergenceError, InputError
from driftrl.mdp.improvement import Improver, fill_gain_changes
from driftrl.mdp.model import MDP
from driftrl.mdp.policy_iteration import Step, improving_policies
from driftrl.mdp.rows import Rows, chosen_pairs, make_rows, policy_rows
from driftrl.mdp.value_iteration import TOLERANCE, iterate_values

_RESCUE_DISCOUNT_RATE = 1e-10
_MAX_GAIN_NOISE = 1e-9


@dataclass(frozen=True, eq=False)
class Solution:
    """An optimal policy and its values.

    Attributes
    ----------
    gain, policy
        The optimal average reward from each state, and an action per state that attains it.
    bias
        The bias of `policy`: its mean is zero under the policy's limiting distribution.
    action_values
        r + P·bias − gain, [S, A], as an order of preference in each state. Actions that lose gain
        are moved below all that keep it, and forbidden ones are -inf.
    iterations
        Sweeps of value iteration plus steps of policy iteration.
    residual
        The largest violation of the second optimality equation, in units of reward.
    """

    gain: Floats
    bias: Floats
    policy: Ints
    action_values: Floats
    iterations: int
    residual: float


def solve(mdp: MDP) -> Solution:
    """Solve `mdp` for the best long-run average reward, or raise ConvergenceError."""
    if not isinstance(mdp, MDP):
        raise InputError(f"solve takes an MDP, not {type(mdp).__name__}")
    rows = make_rows(mdp.n_actions, mdp.starts, mdp.next_state, mdp.probability)
    return solve_rows(rows, mdp.rewards.ravel(), np.zeros(mdp.n_states))


def solve_rows(rows: Rows, rewards: Floats, values: Floats) -> Solution:
    """`solve` without validation. `values` is a warm start, updated for the next similar model."""
    allowed = np.diff(rows.starts) > 0
    # Halving first keeps the span of any finite rewards finite.
    halves = rewards[allowed] / 2
    low = float(halves.min())
    span = float(halves.max()) - low or 1.0
    scaled = np.full(len(rewards), -np.inf)
    scaled[allowed] = (halves - low) / span
    unit = _solve_scaled(rows, scaled, values)
    return Solution(
        (unit.gain * span + low) * 2,
        unit.bias * span * 2,
        unit.policy,
        unit.action_values * span * 2,
        unit.iterations,
        unit.residual * span * 2,
    )


def _solve_scaled(rows: Rows, rewards: Floats, values: Floats) -> Solution:
    size = rows.n_states
    gain, error, sweeps, action_values = iterate_values(rows, rewards, values)
    table = action_values.reshape(size, -1)
    policy = table.argmax(axis=1)
    if error <= TOLERANCE:
        # The limiting mean of the values is the gain of the chain that pays them as rewards.
        mean = iterate_values(policy_rows(rows, policy), values, np.zeros(size))
        if mean.error <= TOLERANCE:
            bias = values - mean.gain
            return Solution(
                np.full(size, gain), bias, policy, table - gain - mean.gain, sweeps, error
            )
    improver, never = Improver(rows), np.zeros(size)

    def optimise(start: Ints, stop: Floats) -> Step:
        return deque(improving_policies(rows, improver, rewards, start, stop), maxlen=1)[0]

    try:
        return _report(rows, optimise(policy, never), sweeps)
    except ConvergenceError:
        # A poor policy can take 10^100 steps to leave a region. Discounting sees past such ones.
        rescue = optimise(policy, never + _RESCUE_DISCOUNT_RATE)
        return _report(rows, optimise(rescue.policy, never), sweeps + rescue.number)


def _report(rows: Rows, last: Step, earlier_iterations: int) -> Solution:
    gain, bias, advantage, noise = last.evaluation
    chosen = chosen_pairs(rows, last.policy)
    if last.chain.average(noise[chosen]).max() > _MAX_GAIN_NOISE:
        raise ConvergenceError("the model mixes too slowly to find its gain in double precision")
    bias = bias - last.chain.average(bias)
    changes = np.empty(len(advantage))
    fill_gain_changes(rows, gain, changes)
    changes[chosen] = 0
    loss, advantage = -changes.reshape(len(gain), -1), advantage.reshape(len(gain), -1)
    loses = loss > 0
    residual = float(np.abs(np.where(loses, -np.inf, advantage).max(axis=1)).max())
    table = advantage + bias[:, None]
    floor = np.where(loses | np.isinf(table), np.inf, table).min(axis=1, keepdims=True)
    table = np.where(loses, floor - (1 + np.abs(floor)) * (1 + loss), table)
    return Solution(gain, bias, last.policy, table, earlier_iterations + last.number, residual)
