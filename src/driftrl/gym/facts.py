"""What a Gymnasium environment says of itself before the first step."""

from collections.abc import Mapping
from typing import NamedTuple

from driftrl.envs.environment import Environment
from driftrl.gym.export import DriftEnv
from driftrl.gym.source import GymEnv, altering_wrapper, has_hidden_moves
from driftrl.gym.toy_text import Table, start_distribution
from driftrl.mdp.checks import check_reward_range


class Facts(NamedTuple):
    rewards: tuple[float, float] | None = None  # the least and the greatest, with terminal_reward
    environment: Environment | None = None  # for agents that must be told something
    horizon: int | None = None


def facts_about(env: GymEnv, terminal_reward: float) -> Facts:
    inner = env.unwrapped
    if altering_wrapper(env):
        return Facts()
    if isinstance(inner, DriftEnv):
        return Facts(inner.environment.reward_range, inner.environment, inner.horizon)
    if not isinstance(getattr(inner, "P", None), Mapping | list):
        return Facts()
    table = Table.of(env)
    paid = table.paid(terminal_reward)
    rewards = float(paid.min()), float(paid.max())
    if has_hidden_moves(env) or not hasattr(inner, "initial_state_distrib"):
        return Facts(rewards)
    start = start_distribution(env, table.n_states)
    table.warn_if_termination_is_idle(start, terminal_reward)
    return Facts(rewards, table.environment(start, terminal_reward))


def widened(reward_range: tuple[float, float], terminal_reward: float) -> tuple[float, float]:
    low, high = check_reward_range(reward_range)
    return low + min(0.0, terminal_reward), high + max(0.0, terminal_reward)
