"""What an environment will tell an agent that has declared it must know."""

from dataclasses import dataclass
from typing import Any

from driftrl.core.errors import InputError
from driftrl.envs.path import Path
from driftrl.systems.system import System


@dataclass(frozen=True)
class Informant:
    name: str
    path: Path
    period: int | None
    rule: Any
    system: System | None

    def tell(self, name: str, *details: Any) -> Any:
        path = self.path
        match name:
            case "variation_r":
                return path.variation.reward
            case "variation_p":
                return path.variation.transition
            case "changes":
                return path.variation.changes
            case "phase_variations":
                (first_steps_within,) = details
                return path.phase_variations(first_steps_within(path.horizon))
            case "change_steps":
                return path.change_steps()
            case "diameter":
                return path.diameter
            case "horizon":
                return path.horizon
            case "period":
                return self.period
            case "average_model":
                return path.average_model()
            case "system":
                if self.system is None:
                    raise InputError(
                        f"{self.name} is not a System: forecast runs on applied environments, "
                        "and on those from env_from_system"
                    )
                return self.system
            case "rule":
                if self.rule is None:
                    raise InputError(f"{self.name} has no rule: only applied environments do")
                return self.rule(*details)
        return None
