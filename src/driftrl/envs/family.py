"""A named kind of environment and its parameters."""

from abc import abstractmethod

from driftrl.core.settings import Settings
from driftrl.envs.environment import Environment, StartState


class Family(Settings):
    start_state: StartState = 0

    @abstractmethod
    def build(self, name: str) -> Environment: ...
