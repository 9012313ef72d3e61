"""A user's models over time, from an .npz archive or a table (see docs/reference/formats.md)."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from driftrl.core.arrays import Floats, Ints
from driftrl.core.errors import InputError, unknown_name
from driftrl.core.limits import MAX_ACTIONS, MAX_ENTRIES, MAX_HORIZON, MAX_STATES, check_limit
from driftrl.io.arrays import read_arrays
from driftrl.io.cells import read_labels, read_numbers, read_whole_numbers
from driftrl.io.table import Table
from driftrl.mdp.checks import indices
from driftrl.mdp.model import MDP, ROW_SUM_TOLERANCE

COLUMNS = ("state", "action", "next_state", "probability", "reward")
KEYS = ("transitions", "rewards", "schedule", "allowed")


@dataclass(frozen=True, eq=False)
class ModelFile:
    """Segment j starts at step ``first_steps[j]`` and uses ``models[model_of_segment[j]]``."""

    models: tuple[MDP, ...]
    first_steps: Ints
    model_of_segment: Ints
    length: int | None
    """The steps in the schedule, or None if the last segment lasts for ever."""


def read_model_file(path: str | os.PathLike[str]) -> ModelFile:
    if Path(path).suffix.lower() != ".npz":
        return _from_table(Table(path, COLUMNS))
    arrays = read_arrays(path)
    try:
        return _from_arrays(arrays)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _from_arrays(arrays: dict[str, Floats]) -> ModelFile:
    for key in arrays:
        if key not in KEYS:
            raise unknown_name("key", key, KEYS)
    for key in KEYS[:2]:
        if key not in arrays:
            raise InputError(f"the key {key!r} is missing")
    transitions, rewards, schedule, allowed = (
        arrays["transitions"],
        arrays["rewards"],
        arrays.get("schedule"),
        arrays.get("allowed"),
    )
    if transitions.ndim == 3:
        transitions, rewards = transitions[None], rewards[None]
    if transitions.ndim != 4 or not transitions.size:
        shape = arrays["transitions"].shape
        raise InputError(f"transitions has shape {shape}, not [S, A, S] or [K, S, A, S]")
    count = len(transitions)
    if rewards.ndim < 3 or len(rewards) != count:
        raise InputError(
            f"rewards has shape {arrays['rewards'].shape}, not {arrays['transitions'].shape[:-1]}"
        )
    if schedule is None and count > 1:
        raise InputError(f"there are {count} models, but no 'schedule' to say when each is used")
    if schedule is not None and (schedule.ndim != 1 or not schedule.size):
        raise InputError(f"schedule has shape {schedule.shape}, not one entry for each step")
    used = indices("schedule", [0] if schedule is None else schedule, count)
    models = []
    for number in range(count):
        try:
            models.append(MDP(transitions[number], rewards[number], allowed))
        except InputError as error:
            raise InputError(f"model {number}: {error}" if count > 1 else str(error)) from None
    first_steps = np.flatnonzero(np.diff(used, prepend=-1))
    length = None if schedule is None else len(used)
    return ModelFile(tuple(models), first_steps, used[first_steps], length)


def _from_table(table: Table) -> ModelFile:
    at = table.columns(COLUMNS, ["from_step"])
    (state, next_state), state_names = read_labels(
        table, [at["state"], at["next_state"]], MAX_STATES
    )
    (action,), action_names = read_labels(table, [at["action"]], MAX_ACTIONS)
    probability, reward = read_numbers(table, at["probability"]), read_numbers(table, at["reward"])
    step = np.zeros(len(table), np.int64)
    if "from_step" in at:
        step = read_whole_numbers(table, at["from_step"], MAX_HORIZON)
    n_states, n_actions = int(max(state.max(), next_state.max())) + 1, int(action.max()) + 1
    pair = state * n_actions + action
    first_steps, segment = np.unique(step, return_inverse=True)
    _check_pairs(table, at, state, next_state, pair, step)
    _check_probabilities(table, at["probability"], probability, pair * len(first_steps) + segment)

    largest = max(n_states * n_actions, int(np.count_nonzero(step == 0)))
    check_limit(
        f"{table.path}: the size of all its models", largest * len(first_steps), MAX_ENTRIES
    )
    models = []
    rows = np.zeros(0, np.int64)
    ends = np.cumsum(np.bincount(segment))
    for listed in np.split(np.argsort(segment, kind="stable"), ends[:-1]):
        rows = np.concatenate([rows[~np.isin(pair[rows], pair[listed])], listed])
        try:
            model = MDP.from_outcomes(
                *(column[rows] for column in (state, action, next_state, probability, reward)),
                n_states=n_states,
                n_actions=n_actions,
                state_names=state_names,
                action_names=action_names,
            )
        except InputError as error:
            raise InputError(f"{table.path}: {error}") from None
        models.append(model)
    return ModelFile(tuple(models), first_steps, np.arange(len(models)), None)


def _check_pairs(
    table: Table, at: dict[str, int], state: Ints, next_state: Ints, pair: Ints, step: Ints
) -> None:
    if "from_step" in at:
        is_earliest = (step == step.min()) & (step > 0)
        table.refuse(is_earliest, at["from_step"], "is the earliest step, but steps count from 0")
        table.refuse(
            ~np.isin(pair, pair[step == 0]),
            at["action"],
            "has no row at step 0 in this state, so it is forbidden throughout; add one",
        )
    table.refuse(~np.isin(next_state, state), at["next_state"], "has no rows of its own as a state")
    table.refuse(
        (state == state.min()) & (state > 0), at["state"], "is the lowest, but states count from 0"
    )


def _check_probabilities(table: Table, column: int, probability: Floats, group: Ints) -> None:
    outside = (probability < 0) | (probability > 1 + ROW_SUM_TOLERANCE)
    table.refuse(outside, column, "is not between 0 and 1")
    members = np.unique(group, return_inverse=True)[1]
    totals = np.bincount(members, probability)[members]
    wrong = np.abs(totals - 1) > ROW_SUM_TOLERANCE
    total = totals[wrong.argmax()]
    table.refuse(wrong, column, f"and the rest for its state and action sum to {total:.8g}, not 1")
