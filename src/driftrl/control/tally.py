"""How well the step function has given the latest outcomes."""

import math
from dataclasses import dataclass, field
from typing import Any

from driftrl.control.constants import RECENT
from driftrl.systems.outcomes import Chances
from driftrl.systems.space import SAME
from driftrl.systems.system import System


@dataclass
class StepTally:
    checked: int = 0
    matched: float = 0.0
    reward_error: float = 0.0
    reward_bias: float = 0.0
    state_error: float = 0.0
    failure: str | None = None
    missed: dict[str, float] = field(
        default_factory=dict
    )  # by reading, the share that it got wrong

    def add(
        self, system: System, chances: Chances, reward: float, after: dict[str, Any]
    ) -> tuple[float, bool]:
        """Return the reward of the listed outcome that is nearest, and whether it is this very
        one."""
        _, said, state = chances[0]
        if len(chances) == 1 and said == reward and state.items() <= after.items():
            gaps: dict[str, float] = {}
            mean, apart, off = said, 0.0, 0.0
        else:
            mean = sum(chance * each for chance, each, _ in chances)
            found = [(system.state_space.gaps(x, after), abs(reward - y), y) for _, y, x in chances]
            gaps, off, said = min(found, key=lambda each: (sum(each[0].values()), each[1]))
            apart = sum(gaps.values())
            if not math.isclose(said, reward, rel_tol=SAME, abs_tol=SAME**2):
                gaps["reward"] = off
        self.checked += 1
        rate = 1 / (self.checked if self.checked < RECENT else RECENT)
        self.matched += rate * ((not gaps) - self.matched)
        self.state_error += rate * (apart - self.state_error)
        self.reward_error += rate * (off - self.reward_error)
        self.reward_bias += rate * (reward - mean - self.reward_bias)
        for name in self.missed.keys() | gaps.keys() if gaps or self.missed else ():
            share = self.missed.get(name, 0.0)
            self.missed[name] = share + rate * ((name in gaps) - share)
        return said, not gaps

    def strike(self, reward: float) -> None:
        """Take out, near enough, what a wild reward has added to the errors."""
        share = reward / max(1, min(self.checked, RECENT))
        self.reward_bias -= share * min(1.0, abs(self.reward_bias / share) if share else 0.0)
        self.reward_error = max(0.0, self.reward_error - abs(share))
