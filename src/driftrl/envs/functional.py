"""Environments in which a user's function makes the models."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_HORIZON, whole_number
from driftrl.envs.environment import (
    DEFAULT_HORIZON,
    Environment,
    Noise,
    StartState,
    check_alike,
    range_covering,
)
from driftrl.envs.measured import as_trace
from driftrl.envs.path import BLOCK_ENTRIES, Path, evenly_spaced
from driftrl.envs.tables import Block, tables_of
from driftrl.io.trace_options import TraceOptions
from driftrl.mdp.model import MDP

# A call of the function costs far more than a step, so blocks are kept up to this many outcomes.
_MOST_KEPT = 2**23


class _FunctionPath(Path):
    def __init__(self, model_at: Callable[[int], MDP], hold: int, horizon: int) -> None:
        first = model_at(0)
        outcomes = len(first.probability)
        super().__init__(
            first.n_states, first.n_actions, outcomes, horizon, hold * (BLOCK_ENTRIES // outcomes)
        )
        self._model_at, self._hold, self._room = model_at, hold, _MOST_KEPT
        self._kept: dict[int, Block] = {}

    def _make_block(self, first: int, last: int) -> Block:
        if first in self._kept:
            return self._kept[first]
        turns = np.maximum(np.arange(first - 1, last), 0) // self._hold
        models = [self._model_at(turn * self._hold) for turn in range(turns[0], turns[-1] + 1)]
        distinct = {model: table for table, model in enumerate(dict.fromkeys(models))}
        tables = np.array([distinct[model] for model in models])[turns - turns[0]]
        block = Block(tables_of(list(distinct)), tables[1:], first, int(tables[0]))
        self._room -= block.tables.probability.size + len(tables)
        if self._room > 0:
            self._kept[first] = block
        return block


def env_from_function(
    model_at: Callable[[int], MDP],
    *,
    hold: int = 1,
    length: int | None = None,
    period: int | None = None,
    reward_range: tuple[float, float] | None = None,
    noise: Noise = "none",
    start_state: StartState = 0,
    name: str = "custom",
) -> Environment:
    """Step t uses ``model_at(t)``, asked every `hold` steps. The same t must give the same model.

    Without `reward_range`, it is (0, 1) or else the range of 64 evenly spaced models.
    """
    hold = whole_number("hold", hold, 1, MAX_HORIZON)
    length = length if length is None else whole_number("length", length, 1, MAX_HORIZON)
    first = model_at(0)

    def alike(step: int) -> MDP:
        model = model_at(step)
        if model is not first or step == 0:
            check_alike(f"the model of step {step}", model, first)
        return model

    steps = (evenly_spaced(length or DEFAULT_HORIZON) // hold * hold).tolist()
    samples = [alike(step) for step in steps]
    for step, sample in zip(steps, samples, strict=True):
        if not all(map(np.array_equal, tables_of([sample]), tables_of([alike(step)]))):
            raise InputError(
                f"the function gave two models for step {step}; seed any randomness by the step"
            )
    low, high = range_covering(samples, reward_range)

    @lru_cache(maxsize=256)
    def in_range(model: MDP) -> bool:
        return bool(low <= model.outcome_reward.min() and model.outcome_reward.max() <= high)

    def checked(step: int) -> MDP:
        model = alike(step)
        if not in_range(model):
            raise InputError(
                f"the model of step {step} pays outside {(low, high)}; pass a wider reward_range"
            )
        return model

    return Environment.generated(
        name=name,
        allowed=first.allowed,
        reward_range=(low, high),
        noise=noise,
        start_state=start_state,
        make_path=lambda horizon, seed: _FunctionPath(checked, hold, horizon),
        length=length,
        period=period and whole_number("period", period, 1, MAX_HORIZON),
        state_names=first.state_names,
        action_names=first.action_names,
    )


def env_from_trace(
    trace: Any,
    model_for: Callable[[float], MDP],
    *,
    hold: int = 1,
    **options: Any,
) -> Environment:
    """Each value of a trace (file, pandas or list) picks ``model_for(value)`` for `hold` steps.

    The other options are those of `read_trace` and `env_from_function`.
    """
    reading = {key: options.pop(key) for key in TraceOptions.model_fields if key in options}
    read, hold = as_trace(trace, **reading), whole_number("hold", hold, 1, MAX_HORIZON)
    remembered, values = lru_cache(maxsize=4096)(model_for), read.values.tolist()
    if options.get("reward_range") is None:
        models = [remembered(value) for value in set(values)]
        for model in models:
            check_alike("a value's model", model, models[0])
        options["reward_range"] = range_covering(models)
    options.setdefault("period", read.period and read.period * hold)
    env = env_from_function(
        lambda step: remembered(values[step // hold]),
        hold=hold,
        length=len(values) * hold,
        **options,
    )
    env.notes = read.notes
    return env
