"""A Gymnasium environment, given as itself or by its id."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium

from driftrl.core.errors import InputError

GymEnv = gymnasium.Env[Any, Any]


@contextmanager
def opened(env: GymEnv | str) -> Iterator[GymEnv]:
    """The environment. It is closed afterwards only if it was made here."""
    if isinstance(env, gymnasium.Env):
        yield env
        return
    if not isinstance(env, str):
        raise InputError(f"env must be a single Gymnasium environment or its id, not {env!r}")
    try:
        made = gymnasium.make(env)
    except gymnasium.error.Error as error:
        raise InputError(f"cannot make {env!r}: {error}") from None
    with made:
        yield made


def name_of(env: GymEnv) -> str:
    return env.unwrapped.spec.id if env.unwrapped.spec else type(env.unwrapped).__name__


def altering_wrapper(env: GymEnv) -> str | None:
    """A wrapper under which the inner environment's model is not what an agent meets."""
    altering = gymnasium.ObservationWrapper, gymnasium.ActionWrapper, gymnasium.RewardWrapper
    while isinstance(env, gymnasium.Wrapper):
        inner = env.env
        spaces = (env.observation_space, env.action_space)
        if isinstance(env, altering) or spaces != (inner.observation_space, inner.action_space):
            return type(env).__name__
        env = inner
    return None
