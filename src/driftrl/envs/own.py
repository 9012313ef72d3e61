"""A user's function as an environment, called afresh for each seed and horizon that it names."""

import inspect
import threading
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from driftrl.core.errors import InputError, unknown_name
from driftrl.core.importing import label_of, named_parameters, typed
from driftrl.core.limits import MAX_HORIZON, MAX_SEEDS, whole_number
from driftrl.envs.environment import DEFAULT_HORIZON, Environment
from driftrl.envs.informant import Informant
from driftrl.envs.path import Path

_SUPPLIED = ("seed", "horizon")
# Tuning's seeds are negative, which generators refuse, so they count down from here.
_SEED_CEILING = 2**32


class OwnEnvironment(Environment):
    """Its attributes are those of seed 0. A run takes its own from `realised`."""

    def __init__(
        self,
        function: Callable[..., Any],
        values: Mapping[str, Any],
        name: str,
        likely_horizon: int | None,
    ) -> None:
        named, takes_any = named_parameters(function)
        _check_values(function, named, takes_any, values)
        self.name, self._function, self._lock = name, function, threading.Lock()
        self._values = {key: typed(value, named.get(key)) for key, value in values.items()}
        self._supplied = named.keys() & _SUPPLIED
        self._recent = lru_cache(maxsize=2)(self._call)
        asked = DEFAULT_HORIZON if likely_horizon is None else likely_horizon
        horizon = whole_number("horizon", asked, 1, MAX_HORIZON)
        first = self.realised(horizon, 0)
        follows_horizon = "horizon" in named and (first.length or horizon) >= horizon
        self._describe(
            **{key: getattr(first, key) for key in Environment.__dataclass_fields__}
            | {
                "name": name,
                "make_path": self._path_alike,
                "varies_with_seed": "seed" in named or first.varies_with_seed,
                "length": None if follows_horizon else first.length,
            }
        )

    def realised(self, horizon: int, seed: int) -> Environment:
        # One call at a time, since the function may seed a global generator.
        with self._lock:
            return self._recent(**self._arguments(horizon, seed))

    def informant(self, horizon: int | None, seed: int) -> Informant:
        horizon = self.checked_horizon(horizon)
        return self.realised(horizon, seed).informant(horizon, seed)

    def check_repeatable(self, horizon: int) -> None:
        """Separate processes make the same seed's path, and their regrets share one oracle."""
        made = self.realised(horizon, 0), self._call(**self._arguments(horizon, 0))
        first, second = (each.path(horizon, 0).block(0) for each in made)
        arrays = ((*block.tables, block.table_of_step) for block in (first, second))
        if not all(map(np.array_equal, *arrays)):
            raise InputError(
                f"{self.name} gave two different environments for one seed. Give it a parameter "
                "called seed, and draw everything from np.random.default_rng(seed)"
            )

    def _arguments(self, horizon: int, seed: int) -> dict[str, int]:
        if "seed" in self._supplied and _SEED_CEILING - MAX_SEEDS <= seed < _SEED_CEILING:
            raise InputError(f"{self.name} cannot take the seed {seed}, which is kept for tuning")
        offered = {"seed": seed if seed >= 0 else _SEED_CEILING + seed, "horizon": horizon}
        return {key: value for key, value in offered.items() if key in self._supplied}

    def _call(self, **supplied: int) -> Environment:
        made = self._function(**self._values, **supplied)
        if not isinstance(made, Environment):
            raise InputError(f"{self.name} must return a driftrl.Environment, not {made!r:.60}")
        return made

    def _path_alike(self, horizon: int, seed: int) -> Path:
        """For callers that have already read this environment's attributes."""
        made = self.realised(horizon, seed)
        for key in ("allowed", "reward_range", "noise", "start_state"):
            if not np.array_equal(getattr(made, key), getattr(self, key)):
                raise InputError(
                    f"{self.name} has another {key} for seed {seed} than for seed 0, which only "
                    "compare and studies can follow. Make it the same for every seed"
                )
        return made.make_path(made.checked_horizon(horizon), seed)


def _check_values(
    function: Callable[..., Any],
    named: Mapping[str, inspect.Parameter],
    takes_any: bool,
    values: Mapping[str, Any],
) -> None:
    label, own = label_of(function), [key for key in named if key not in _SUPPLIED]
    for key in (*values, *getattr(function, "keywords", ())):
        if key in _SUPPLIED:
            raise InputError(f"{label} gets its {key} from each run, so it cannot be set")
        if key not in own and not takes_any:
            raise unknown_name(f"{label} parameter", key, own)
    for key in own:
        if named[key].default is inspect.Parameter.empty and key not in values:
            raise InputError(f"{label} needs a value for {key}. Only seed and horizon are supplied")
