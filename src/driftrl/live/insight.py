"""An agent's findings, for people and for programs."""

from dataclasses import fields
from typing import Any

import numpy as np

from driftrl.agents.contract.estimates import Estimates
from driftrl.live.findings import Findings
from driftrl.live.narration import describe


class Insight(Findings):
    """What `Agent.inspect` gives: its `Findings`, which print as a table."""

    def to_dict(self) -> dict[str, Any]:
        """Everything, as plain lists and numbers."""
        found = {each.name: getattr(self, each.name) for each in fields(self)}
        for key in ("states", "actions"):
            labels = found.pop(key)
            found |= {f"n_{key}": labels.count, f"{labels.kind}_names": labels.names}
        found["standing"] = self.standing and self.standing._asdict()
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
