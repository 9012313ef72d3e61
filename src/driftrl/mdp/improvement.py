"""The improvement step of multichain policy iteration (Puterman, section 9.2).

An action is better if it leads to higher gain. Only when no state has such an action do advantages
count, among the actions that keep the gain.

The textbook step carries news one state per iteration, which is hopeless on a long ring. Here a
state that improves has its value lifted at once, and its predecessors are looked at again. Lifted
values remain lower bounds on those of the new policy, so the step is still an improvement.
"""

from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import compiled, compiled_apart, kernel
from driftrl.mdp.evaluation import ROUNDING, Evaluation
from driftrl.mdp.rows import Rows, chance_of_leaving, expected_change, source_states

GAIN_TIE = 1e-12
_ADVANTAGE_TIE = 1e-11
_MAX_LIFTS = 100
_ENTRIES_PER_CALL = 100_000_000


@compiled
def gain_change(rows: Rows, state: int, pair: int, gain: Floats) -> float:
    """The expected change of gain, or exactly zero if rounding could explain it."""
    change = moving = 0.0
    for entry in range(rows.starts[pair], rows.starts[pair + 1]):
        difference = gain[rows.next_state[entry]] - gain[state]
        if abs(difference) > GAIN_TIE:
            change += rows.probability[entry] * difference
            moving += rows.probability[entry]
    return change if abs(change) > GAIN_TIE * moving else 0.0


@compiled_apart
def better_by_gain(rows: Rows, state: int, action: int, gain: Floats) -> tuple[int, float]:
    """The best action, which is `action` in a tie, and how far it lifts the state's gain."""
    first = state * rows.n_actions
    best = max(0.0, gain_change(rows, state, first + action, gain))
    for other in range(rows.n_actions):
        change = gain_change(rows, state, first + other, gain)
        if change > best * (1 + 1e-9):
            action, best = other, change
    return action, best / chance_of_leaving(rows, state, first + action) if best else 0.0


@compiled_apart
def better_by_bias(
    rows: Rows, state: int, action: int, evaluation: Evaluation, lifts: Floats, stop: float
) -> tuple[int, float]:
    """The same for the bias, which has already been raised by `lifts`."""
    first, current, best = state * rows.n_actions, action, 0.0
    for offset in range(rows.n_actions):
        other = (current + offset) % rows.n_actions
        pair = first + other
        change, size = expected_change(rows, state, pair, lifts)
        advantage = evaluation.advantage[pair] + change - stop * lifts[state]
        margin = _ADVANTAGE_TIE + evaluation.noise[pair] + evaluation.noise[first + current]
        if advantage > best + margin + ROUNDING * size and (
            offset == 0 or gain_change(rows, state, pair, evaluation.gain) >= 0
        ):
            action, best = other, advantage
    leaving = chance_of_leaving(rows, state, first + action) + stop
    return action, best / leaving if leaving else best


class _Worklist(NamedTuple):
    """A circular queue of states, and each state's predecessors."""

    queue: Ints
    is_queued: Ints
    visits: Ints
    starts: Ints
    predecessor: Ints
    max_visits: int


class Improver:
    """Improves policies of any model whose links are among those of `rows`."""

    def __init__(self, rows: Rows) -> None:
        size = rows.n_states
        links = np.sort(rows.next_state * size + source_states(rows))
        target, source = np.divmod(links[np.diff(links, prepend=-1) > 0], size)
        self._work = _Worklist(
            np.empty(size, np.int64),
            np.empty(size, np.int64),
            np.empty(size, np.int64),
            np.searchsorted(target, np.arange(size + 1)),
            source,
            max(1, min(_MAX_LIFTS, _ENTRIES_PER_CALL // len(rows.probability))),
        )

    def improved(
        self, rows: Rows, policy: Ints, evaluation: Evaluation, stop: Floats
    ) -> Ints | None:
        """A better policy, or None if `policy` is optimal."""
        better = policy.copy()
        for by_gain in (True, False):
            values = evaluation.gain.copy() if by_gain else np.zeros(len(policy))
            _propagate(rows, self._work, evaluation, stop, by_gain, values, better)
            if (better != policy).any():
                return better
        return None


@kernel
def _propagate(
    rows: Rows,
    work: _Worklist,
    evaluation: Evaluation,
    stop: Floats,
    by_gain: bool,
    values: Floats,
    policy: Ints,
) -> None:
    size = rows.n_states
    for state in range(size):
        work.queue[state], work.is_queued[state], work.visits[state] = state, 1, 0
    head, tail = 0, size
    while head < tail:
        state = work.queue[head % size]
        head += 1
        work.is_queued[state] = 0
        work.visits[state] += 1
        if by_gain:
            action, lift = better_by_gain(rows, state, policy[state], values)
        else:
            action, lift = better_by_bias(
                rows, state, policy[state], evaluation, values, stop[state]
            )
        if lift > 0:
            policy[state] = action
            values[state] += lift
            for link in range(work.starts[state], work.starts[state + 1]):
                source = work.predecessor[link]
                if not work.is_queued[source] and work.visits[source] < work.max_visits:
                    work.queue[tail % size], work.is_queued[source] = source, 1
                    tail += 1


@kernel
def fill_gain_changes(rows: Rows, gain: Floats, changes: Floats) -> None:
    for pair in range(len(changes)):
        changes[pair] = gain_change(rows, pair // rows.n_actions, pair, gain)
