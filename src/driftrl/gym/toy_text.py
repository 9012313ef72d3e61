"""A toy-text environment's table as a continuing model.

``P[s][a]`` lists outcomes (probability, next state, reward, terminated). A terminal outcome leads
to the start distribution instead of its next state, and pays `terminal_reward` on top. States keep
their numbers. Those that only termination enters are then never visited; they lead to the start,
for the lowest reward, so that they form no recurrent class with a gain of its own.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_ENTRIES, check_limit, check_sizes
from driftrl.core.seeds import Stream, generator
from driftrl.envs.environment import Environment
from driftrl.gym.source import GymEnv, altering_wrapper, has_hidden_moves, name_of, opened
from driftrl.gym.spaces import Numbering
from driftrl.gym.termination import check_terminal_reward, warn_of_idle_termination
from driftrl.mdp.checks import numbers
from driftrl.mdp.model import MDP, ROW_SUM_TOLERANCE
from driftrl.mdp.solver import solve

# Relative to the span of the rewards, and well above the solver's error.
_SAME_GAIN = 1e-7


class Restarting(Environment):
    """An environment whose first state is drawn from a distribution."""

    start_distribution: Floats

    def first_state(self, seed: int) -> int:
        return int(generator(seed, Stream.START).choice(self.n_states, p=self.start_distribution))


@dataclass(frozen=True, eq=False)
class Table:
    """The outcomes of `P` that have a chance, as columns."""

    name: str
    n_states: int
    n_actions: int
    state: Ints
    action: Ints
    next_state: Ints
    probability: Floats
    reward: Floats
    ends: Bools

    @classmethod
    def of(cls, env: GymEnv) -> Self:
        name, table = name_of(env), getattr(env.unwrapped, "P", None)
        if not isinstance(table, Mapping | list):
            raise InputError(f"{name} has no table P, as toy-text environments do")
        if wrapper := altering_wrapper(env):
            raise InputError(
                f"{wrapper} may change what {name} does, and its table P would not show it. "
                "For the model without any wrapper, pass env.unwrapped"
            )
        states, actions = Numbering(env.observation_space), Numbering(env.action_space, "action")
        check_sizes(states.count, actions.count)
        rows = []
        for state, by_action in _entries(table):
            for action, outcomes in _entries(by_action):
                try:
                    pair = states.number(state), actions.number(action)
                    rows += [
                        (*pair, states.number(target), float(chance), float(reward), bool(ends))
                        for chance, target, reward, ends in outcomes
                        if chance != 0
                    ]
                except (TypeError, ValueError) as error:
                    raise InputError(
                        f"P[{state}][{action}] of {name} must list "
                        f"(probability, next state, reward, terminated): {error}"
                    ) from None
        if not rows:
            raise InputError(f"P of {name} lists no outcomes")
        columns: list[Any] = [np.array(column) for column in zip(*rows, strict=True)]
        return cls(name, states.count, actions.count, *columns)

    def paid(self, terminal_reward: float) -> Floats:
        return self.reward + terminal_reward * self.ends

    def model(self, start: Floats, terminal_reward: float) -> MDP:
        final = self._final_states(start)
        kept, paid = ~final[self.state], self.paid(terminal_reward)
        idle_state, idle_action = np.nonzero(np.repeat(final[:, None], self.n_actions, axis=1))
        state = np.append(self.state[kept], idle_state)
        action = np.append(self.action[kept], idle_action)

        def extended(column: Any, filler: Any) -> Any:
            return np.append(column[kept], np.full(len(idle_state), filler))

        ends, starts = extended(self.ends, True), np.flatnonzero(start)
        copies = np.where(ends, len(starts), 1)
        check_limit("the number of outcomes", int(copies.sum()), MAX_ENTRIES)
        row = np.repeat(np.arange(len(ends)), copies)
        next_state = extended(self.next_state, 0)[row]
        probability = extended(self.probability, 1.0)[row]
        next_state[ends[row]] = np.tile(starts, ends.sum())
        probability[ends[row]] *= start[next_state[ends[row]]]
        return MDP.from_outcomes(
            state[row],
            action[row],
            next_state,
            probability,
            extended(paid, paid.min())[row],
            n_states=self.n_states,
            n_actions=self.n_actions,
        )

    def environment(self, start: Floats, terminal_reward: float) -> Environment:
        model = self.model(start, terminal_reward)
        env = Restarting(model, start_state=int(start.argmax()), name=self.name)
        env.start_distribution = start
        return env

    def warn_if_termination_is_idle(self, start: Floats, terminal_reward: float) -> None:
        if terminal_reward or self.ends.all() or not self.ends.any():
            return
        span = float(np.ptp(self.reward)) or 1.0
        gain, when_fined = (start @ solve(self.model(start, fine)).gain for fine in (0.0, -span))
        best_step = self.reward[~self.ends].max()
        # A fine on termination leaves the gain alone only if some best policy never pays it.
        if gain - when_fined <= _SAME_GAIN * span:
            evidence = f"a policy that never ends an episode has the best gain, {gain:.6g}"
        elif self.reward.max() == best_step and best_step - gain <= _SAME_GAIN * span:
            evidence = f"the best policies earn {gain:.6g} a step however long an episode lasts"
        else:
            return
        warn_of_idle_termination(self.name, evidence, stacklevel=4)

    def _final_states(self, start: Floats) -> Bools:
        """The states that termination enters or that have no rows, and that no episode acts in."""
        from scipy import sparse

        moves = self.state[~self.ends], self.next_state[~self.ends]
        graph = sparse.csr_array((np.ones(len(moves[0])), moves), (self.n_states, self.n_states))
        distance = sparse.csgraph.dijkstra(graph, indices=np.flatnonzero(start), min_only=True)
        states = np.arange(self.n_states)
        is_final = np.isin(states, self.next_state[self.ends]) | ~np.isin(states, self.state)
        return np.isinf(distance) & is_final


def start_distribution(env: GymEnv, n_states: int, given: ArrayLike | None = None) -> Floats:
    if given is None:
        given = getattr(env.unwrapped, "initial_state_distrib", None)
    if given is None:
        raise InputError(
            f"{name_of(env)} has no initial_state_distrib: pass start=, a chance per state"
        )
    start = numbers("start", given)
    is_distribution = (start >= 0).all() and abs(start.sum() - 1) <= ROW_SUM_TOLERANCE
    if start.shape != (n_states,) or not is_distribution:
        raise InputError(f"start must be {n_states} chances that sum to 1, not {given!r}")
    return start / start.sum()


def import_mdp(
    env: GymEnv | str, *, terminal_reward: float = 0.0, start: ArrayLike | None = None
) -> MDP:
    """The model in a toy-text environment's `P`. `start` replaces its `initial_state_distrib`."""
    return Table.model(*_read(env, terminal_reward, start))


def import_env(
    env: GymEnv | str, *, terminal_reward: float = 0.0, start: ArrayLike | None = None
) -> Environment:
    """The model of `import_mdp`, as an environment that begins in the start distribution."""
    return Table.environment(*_read(env, terminal_reward, start))


def _read(
    source: GymEnv | str, terminal_reward: float, start: ArrayLike | None
) -> tuple[Table, Floats, float]:
    terminal_reward = check_terminal_reward(terminal_reward)
    with opened(source) as env:
        table = Table.of(env)
        if has_hidden_moves(env):
            raise InputError(f"P of {table.name} leaves out fickle_passenger: make it without that")
        chances = start_distribution(env, table.n_states, start)
    table.warn_if_termination_is_idle(chances, terminal_reward)
    return table, chances, terminal_reward


def _entries(table: Any) -> Any:
    return table.items() if isinstance(table, Mapping) else enumerate(table)
