"""A named kind of environment and its parameters."""

from abc import abstractmethod
from typing import Annotated

from pydantic import Field

from driftrl.core.limits import MAX_HORIZON
from driftrl.core.settings import Settings
from driftrl.envs.environment import Environment, StartState

Duration = Annotated[int, Field(ge=1, le=MAX_HORIZON)]


class Family(Settings):
    start_state: StartState = 0

    @abstractmethod
    def build(self, name: str) -> Environment: ...
