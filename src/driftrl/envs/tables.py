"""The one form in which every environment reaches the compiled loop and the oracle."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.jit.compile import part
from driftrl.mdp.model import MDP


@part
class Tables(NamedTuple):
    """K models with P pairs each, as sparse rows padded to N outcomes.

    Models that share their successors share one layout (U = 1); otherwise U = K.
    """

    starts: Ints  # [U, P + 1]
    next_state: Ints  # [U, N]
    probability: Floats  # [K, N]
    mean_reward: Floats  # [K, P]
    outcome_reward: Floats  # [K, N], or [0, 0] where every outcome pays its pair's mean

    def layout(self, table: int) -> int:
        return min(table, len(self.starts) - 1)


class Block(NamedTuple):
    """Consecutive steps of a path."""

    tables: Tables
    table_of_step: Ints
    first_step: int
    table_before: int  # of step first_step - 1, or of step 0 in the first block


def tables_of(models: Sequence[MDP]) -> Tables:
    width = max(len(model.probability) for model in models)

    def padded(column: str, of: Sequence[MDP] = models) -> np.ndarray:
        rows = np.zeros((len(of), width), getattr(of[0], column).dtype)
        for row, model in zip(rows, of, strict=True):
            row[: len(model.probability)] = getattr(model, column)
        return rows

    first = models[0]
    share_layout = all(
        np.array_equal(model.starts, first.starts)
        and np.array_equal(model.next_state, first.next_state)
        for model in models[1:]
    )
    layouts = models[:1] if share_layout else models
    return Tables(
        np.array([model.starts for model in layouts]),
        padded("next_state", layouts),
        padded("probability"),
        np.array([model.rewards.ravel() for model in models]),
        padded("outcome_reward"),
    )


def tables_on(successors: Ints, probability: Floats, mean_reward: Floats) -> Tables:
    """Tables in which pair p always leads to one of `successors[p]`."""
    starts = np.arange(0, successors.size + 1, successors.shape[1])
    return Tables(
        starts.reshape(1, -1), successors.reshape(1, -1), probability, mean_reward, np.empty((0, 0))
    )


def model_in(tables: Tables, table: int, n_actions: int) -> MDP:
    starts = tables.starts[tables.layout(table)]
    pair = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    has_outcome_rewards = len(tables.outcome_reward) > 0
    return MDP.from_outcomes(
        pair // n_actions,
        pair % n_actions,
        tables.next_state[tables.layout(table), : len(pair)],
        tables.probability[table, : len(pair)],
        tables.outcome_reward[table, : len(pair)]
        if has_outcome_rewards
        else tables.mean_reward[table, pair],
        n_states=(len(starts) - 1) // n_actions,
        n_actions=n_actions,
    )
