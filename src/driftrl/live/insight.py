"""A snapshot of what an agent knows, in the user's own units."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from driftrl.agents.contract.estimates import Estimates
from driftrl.core.arrays import Bools, Floats, Ints
from driftrl.live.narration import describe
from driftrl.systems.labels import Labels


@dataclass(frozen=True, eq=False, repr=False)
class Insight:
    """Tables are [S, A], with NaN where a pair is not known. None: this agent keeps no such thing.

    Errors are standard errors. A chance p has about the error √(p(1 − p)/`transition_samples`).
    """

    name: str
    states: Labels
    actions: Labels
    allowed: Bools
    reward_range: tuple[float, float]
    steps: int
    policy: Ints
    gain: float | None
    reward: Floats | None = None
    reward_error: Floats | None = None
    reward_samples: Floats | None = None
    transition_samples: Floats | None = None
    outcomes: tuple[Ints, Ints, Ints, Floats] | None = None  # state, action, next state, chance
    action_values: Floats | None = None
    memory: dict[str, float] | None = None  # in steps, for "rewards" and "transitions"
    uses_context: bool | None = None
    changes: tuple[int, ...] | None = None  # the steps at which it saw the world switch

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain lists and numbers."""
        found = {each.name: getattr(self, each.name) for each in fields(self)}
        for key in ("states", "actions"):
            labels = found.pop(key)
            found |= {f"n_{key}": labels.count, f"{labels.kind}_names": labels.names}
        if self.outcomes is not None:
            keys = ("state", "action", "next_state", "probability")
            found["outcomes"] = {
                key: column.tolist() for key, column in zip(keys, self.outcomes, strict=True)
            }
        return {
            key: value.tolist() if isinstance(value, np.ndarray) else value
            for key, value in found.items()
        }

    def __repr__(self) -> str:
        return describe(self)


def in_user_units(
    estimates: Estimates, shape: tuple[int, ...], reward_range: tuple[float, float]
) -> dict[str, object]:
    low, high = reward_range
    is_known = estimates.reward_samples > 0
    return {
        "reward": np.where(is_known, low + (high - low) * estimates.reward, np.nan).reshape(shape),
        "reward_error": np.where(is_known, (high - low) * estimates.reward_error, np.nan).reshape(
            shape
        ),
        "reward_samples": estimates.reward_samples.reshape(shape),
        "transition_samples": estimates.transition_samples.reshape(shape),
        "outcomes": (
            *np.divmod(estimates.pair, shape[1]),
            estimates.next_state,
            estimates.probability,
        ),
    }
