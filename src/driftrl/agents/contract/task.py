"""All that an agent may know when it is made."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from driftrl.core.arrays import Bools
from driftrl.core.errors import InputError
from driftrl.core.seeds import Stream
from driftrl.jit.random import Random, new_random
from driftrl.systems.labels import Labels


class Informant(Protocol):
    """An environment's side of the told parameters."""

    def tell(self, name: str, *details: Any) -> Any:
        """The value of a told parameter, or None if this environment has none."""


@dataclass
class Task:
    """Sizes and a seed. Anything more comes through `ask`, which records it in `told`."""

    agent_name: str
    allowed: Bools
    reward_range: tuple[float, float]
    seed: int
    _informant: Informant | None = None
    state_names: tuple[str, ...] | None = None
    action_names: tuple[str, ...] | None = None
    told: dict[str, Any] = field(default_factory=dict)

    @property
    def n_states(self) -> int:
        return int(self.allowed.shape[0])

    @property
    def n_actions(self) -> int:
        return int(self.allowed.shape[1])

    @cached_property
    def states(self) -> Labels:
        return Labels("state", self.n_states, self.state_names)

    @cached_property
    def actions(self) -> Labels:
        return Labels("action", self.n_actions, self.action_names)

    @property
    def n_pairs(self) -> int:
        return self.allowed.size

    @property
    def reward_width(self) -> float:
        return self.reward_range[1] - self.reward_range[0]

    def new_random(self) -> Random:
        return new_random(self.seed, Stream.AGENT)

    def ask(self, name: str, given: Any, *details: Any, way_out: str = "") -> Any:
        """The user's value for a told parameter if there is one, else the environment's."""
        value = self.told.get(name, given)
        if value is None and self._informant is not None:
            value = self._informant.tell(name, *details)
        if value is None:
            other_way = f", or use {way_out}" if way_out else ""
            from_env = "" if self._informant else " or env="
            raise InputError(
                f"{self.agent_name} must be told {name}: pass {name}={from_env}{other_way}"
            )
        self.told[name] = value
        return value

    def ask_environment(self, name: str, *details: Any) -> Any:
        """Something that only an environment can supply, such as its average model."""
        if self._informant is None:
            raise InputError(f"{self.agent_name} is made from an environment: pass env=")
        self.told[name] = True
        return self._informant.tell(name, *details)
