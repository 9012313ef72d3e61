"""Our environments behind Gymnasium's interface. An episode is one path, cut off at the horizon."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from driftrl.core.errors import InputError
from driftrl.core.seeds import check_seed
from driftrl.envs.environment import Environment
from driftrl.envs.path import Path
from driftrl.envs.registry import FAMILIES, EnvironmentLike, as_environment, make_env
from driftrl.envs.sampling import Sampler
from driftrl.envs.tables import Tables
from driftrl.gym.spaces import Numbering
from driftrl.jit.compile import kernel
from driftrl.mdp.model import MDP

_ENTRY_POINT = "driftrl.gym:DriftEnv"


class DriftEnv(gymnasium.Env[Any, Any]):
    """``reset(seed=n)`` gives the path and the noise that `compare` gives under seed n.

    A forbidden action wastes the step: the state stays, the reward is the lowest of the range, and
    ``info["forbidden"]`` is True. Raising instead would fail every tool that samples blindly.
    """

    def __init__(
        self,
        env: EnvironmentLike = "drift",
        horizon: int | None = None,
        render_mode: str | None = None,
        **parameters: Any,
    ) -> None:
        if render_mode is not None:
            raise InputError(f"render_mode is {render_mode!r}, but there is nothing to render")
        if not isinstance(env, Environment | MDP):
            env = make_env(env, **parameters)
        elif parameters:
            raise InputError(f"{', '.join(parameters)} cannot be set on {env!r}, which is made")
        self.environment = as_environment(env)
        self.horizon = self.environment.checked_horizon(horizon)
        self.observation_space = gymnasium.spaces.Discrete(self.environment.n_states)
        self.action_space = gymnasium.spaces.Discrete(self.environment.n_actions)
        self.path: Path | None = None
        self._actions = Numbering(self.action_space, "action")

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Start a path. With no seed it is a fresh one, fixed by the last seed given."""
        seed = None if seed is None else check_seed(seed)
        super().reset(seed=seed)
        self.path_seed = int(self.np_random.integers(2**63)) if seed is None else seed
        self.path = self.environment.path(self.horizon, self.path_seed)
        self._sampler = Sampler.new(self.environment, self.path_seed)
        self._block = self.path.block(0)
        self._state, self._step = self.environment.first_state(self.path_seed), 0
        return self._state, {"action_mask": self._mask()}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if self.path is None or self._step == self.horizon:
            raise gymnasium.error.ResetNeeded("call reset first, and again after the horizon")
        action, env = self._actions.number(action), self.environment
        index, offset = divmod(self._step, self.path.block_steps)
        if index and not offset:
            self._block = self.path.block(index)
        is_forbidden = not env.allowed[self._state, action]
        if is_forbidden:
            mean = reward = env.reward_range[0]
        else:
            table, pair = (
                int(self._block.table_of_step[offset]),
                self._state * env.n_actions + action,
            )
            mean, reward, self._state = _draw(
                self._sampler, self._block.tables, table, pair, self._step
            )
        self._step += 1
        info = {"action_mask": self._mask(), "mean_reward": mean, "forbidden": is_forbidden}
        return self._state, reward, False, self._step == self.horizon, info

    def _mask(self) -> Any:
        # Discrete.sample takes no other type.
        return self.environment.allowed[self._state].astype(np.int8)


@kernel
def _draw(
    sampler: Sampler, tables: Tables, table: int, pair: int, step: int
) -> tuple[float, float, int]:
    return sampler.draw(tables, table, pair, step)


def to_gymnasium(env: EnvironmentLike, horizon: int | None = None, **parameters: Any) -> DriftEnv:
    """An environment, its specification, a model file or one MDP, as a Gymnasium environment."""
    made = DriftEnv(env, horizon, **parameters)
    # Gymnasium's tools make further copies from the spec.
    arguments = {"env": made.environment, "horizon": made.horizon}
    made.spec = EnvSpec("driftrl/Custom-v0", _ENTRY_POINT, kwargs=arguments)
    return made


def register_families() -> None:
    for name in FAMILIES:
        title = "RiverSwim" if name == "riverswim" else name.title().replace("-", "")
        gymnasium.register(f"driftrl/{title}-v0", _ENTRY_POINT, kwargs={"env": name})
