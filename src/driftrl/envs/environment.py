"""The environment contract: a model for every step, whatever the agent does."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from driftrl.core.arrays import Bools, Ints
from driftrl.core.errors import InputError, unknown_name
from driftrl.core.limits import MAX_HORIZON, whole_number
from driftrl.core.seeds import Stream, check_seed, generator
from driftrl.envs.budget import Variation
from driftrl.envs.informant import Informant
from driftrl.envs.path import Path
from driftrl.envs.scheduled import Listed, ScheduledPath
from driftrl.mdp.checks import check_reward_range, indices
from driftrl.mdp.model import MDP
from driftrl.systems.system import System

DEFAULT_HORIZON = 100_000
Noise = Literal["none", "bernoulli"]
StartState = int | Literal["random"]


@dataclass(init=False, repr=False, eq=False)
class Environment:
    """Models over time. Step t uses ``models[schedule[t]]``; one model needs no schedule.

    Parameters
    ----------
    noise
        With "none" the agent sees the reward of the outcome that happened. With "bernoulli" it
        sees one end of the reward range, drawn to have the pair's mean.
    reward_range
        What agents are told. By default (0, 1) if every reward fits, else their own range.
    start_state
        A state, or "random" for one drawn from the seed.
    """

    name: str
    allowed: Bools
    reward_range: tuple[float, float]
    noise: Noise
    start_state: StartState
    make_path: Callable[[int, int], Path]
    varies_with_seed: bool = False
    length: int | None = None
    period: int | None = None
    state_names: tuple[str, ...] | None = None
    action_names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()
    rule: Callable[[Mapping[str, Any]], Ints] | None = None
    system: System | None = None

    def __init__(
        self,
        models: MDP | Sequence[MDP],
        schedule: ArrayLike | None = None,
        *,
        noise: Noise = "none",
        reward_range: tuple[float, float] | None = None,
        start_state: StartState = 0,
        name: str = "custom",
    ) -> None:
        listed = tuple(models) if isinstance(models, Sequence) else (models,)
        if not listed:
            raise InputError("an environment needs at least one model")
        for index, model in enumerate(listed):
            check_alike(f"model {index}", model, listed[0])
        segments = _segments_of(schedule, len(listed))
        self._describe(
            name=name,
            allowed=listed[0].allowed,
            reward_range=range_covering(listed, reward_range),
            noise=noise,
            start_state=start_state,
            make_path=lambda horizon, seed: ScheduledPath(
                listed.__getitem__, len(listed), segments, horizon
            ),
            length=None if schedule is None else np.size(schedule),
            state_names=listed[0].state_names,
            action_names=listed[0].action_names,
        )

    @classmethod
    def generated(cls, **attributes: Any) -> Self:
        """An environment whose paths come from ``make_path(horizon, seed)``."""
        environment = cls.__new__(cls)
        environment._describe(**attributes)
        return environment

    def _describe(self, **attributes: Any) -> None:
        vars(self).update(attributes)
        if self.noise not in ("none", "bernoulli"):
            raise unknown_name("noise", str(self.noise), ("none", "bernoulli"))
        if self.start_state != "random":
            self.start_state = whole_number("start_state", self.start_state, 0, self.n_states - 1)

    @property
    def n_states(self) -> int:
        return int(self.allowed.shape[0])

    @property
    def n_actions(self) -> int:
        return int(self.allowed.shape[1])

    def checked_horizon(self, horizon: int | None) -> int:
        if horizon is None:
            horizon = self.length or DEFAULT_HORIZON
        horizon = whole_number("horizon", horizon, 1, MAX_HORIZON)
        if self.length is not None and horizon > self.length:
            raise InputError(
                f"the horizon of {horizon:,} is longer than {self.name}, whose trace or schedule "
                f"has {self.length:,} steps"
            )
        return horizon

    def realised(self, horizon: int, seed: int) -> "Environment":
        """The environment of one run: this one, unless a user's function makes one for each."""
        return self

    def first_state(self, seed: int) -> int:
        if self.start_state == "random":
            return int(generator(seed, Stream.START).integers(self.n_states))
        return self.start_state

    def path(self, horizon: int | None = None, seed: int = 0) -> Path:
        """The models that every agent meets under this seed."""
        return self.make_path(self.checked_horizon(horizon), check_seed(seed))

    def variation(self, horizon: int | None = None, seed: int = 0) -> Variation:
        """The measured V_r, V_p and number of changes."""
        return self.path(horizon, seed).variation

    def informant(self, horizon: int | None, seed: int) -> Informant:
        path = self.make_path(self.checked_horizon(horizon), seed)
        return Informant(self.name, path, self.period, self.rule, self.system)

    def __repr__(self) -> str:
        return f"Environment({self.name!r}, {self.n_states} states, {self.n_actions} actions)"


def check_alike(label: str, model: Any, first: MDP) -> None:
    """Refuse a model that an agent made for `first` could not act in."""
    if not isinstance(model, MDP):
        raise InputError(f"{label} is a {type(model).__name__}, not a driftrl.MDP")
    if model.allowed.shape != first.allowed.shape:
        raise InputError(
            f"{label} has (states, actions) = {model.allowed.shape}, "
            f"but the first has {first.allowed.shape}"
        )
    if (model.allowed != first.allowed).any():
        state, action = np.argwhere(model.allowed != first.allowed)[0]
        raise InputError(
            f"{label} and the first differ on whether state {state}, action {action} is allowed"
        )


def range_covering(
    models: Sequence[MDP], stated: tuple[float, float] | None = None
) -> tuple[float, float]:
    least = min(float(model.outcome_reward.min()) for model in models)
    most = max(float(model.outcome_reward.max()) for model in models)
    low, high = (0.0, 1.0) if stated is None else check_reward_range(stated)
    if low <= least and most <= high:
        return low, high
    if stated is not None:
        raise InputError(f"rewards run from {least:g} to {most:g}, outside reward_range {stated}")
    return check_reward_range((least, most) if least < most else sorted((0.0, most)))


def _segments_of(schedule: ArrayLike | None, n_models: int) -> Listed:
    if schedule is None:
        if n_models > 1:
            raise InputError(f"{n_models} models need a schedule: the model of each step")
        schedule = [0]
    steps = indices("schedule", schedule, n_models)
    if steps.ndim != 1 or not len(steps):
        raise InputError(f"schedule must list one model per step, but has shape {steps.shape}")
    first_steps = np.flatnonzero(np.diff(steps, prepend=-1))
    return Listed(first_steps, steps[first_steps])
