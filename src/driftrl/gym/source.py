"""A Gymnasium environment, given as itself or by its id."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium
from gymnasium import wrappers

from driftrl.core.errors import InputError

GymEnv = gymnasium.Env[Any, Any]
# These check, record, draw or truncate. A subclass might do more, so it does not count.
_HARMLESS_WRAPPERS = (
    wrappers.AddWhiteNoise,
    wrappers.HumanRendering,
    wrappers.ObstructView,
    wrappers.OrderEnforcing,
    wrappers.PassiveEnvChecker,
    wrappers.RecordEpisodeStatistics,
    wrappers.RecordVideo,
    wrappers.RenderCollection,
    wrappers.TimeLimit,
)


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
    """A wrapper under which the inner environment's model may not be what an agent meets."""
    while isinstance(env, gymnasium.Wrapper):
        if type(env) not in _HARMLESS_WRAPPERS:
            return type(env).__name__
        env = env.env
    return None


def has_hidden_moves(env: GymEnv) -> bool:
    """Taxi's fickle passenger changes destination in `step`, and not in the table."""
    return bool(getattr(env.unwrapped, "fickle_passenger", False))
