"""What the guard's accounts remember, to tell a faulty figure from a real one.

The guard multiplies some steps by its odds, so one wild figure could pass for a gain that hides any
loss, or for a loss that shuts the learner out for good.
"""

import math
from dataclasses import dataclass

from driftrl.agents.forecast.mechanics.slips import BEYOND_BELIEF

_BASELINE_MEMORY = 50


@dataclass
class Recall:
    baseline: float = math.nan  # the rule's recent mean reward in the model
    excused: float = 0.0  # the last wild reward not counted; another of its size will count
    has_chances: bool = False  # whether `step` has ever listed several outcomes

    def note_baseline(self, baseline: float) -> None:
        if math.isnan(self.baseline):
            self.baseline = baseline
        elif not math.isnan(baseline):
            self.baseline += (baseline - self.baseline) / _BASELINE_MEMORY

    def notes(self) -> tuple[str, ...]:
        note = (
            f"A reward of {self.excused:,.6g} was far from all others and from the step "
            "function's, so the guard counted the step function's in its place."
        )
        return (note,) if self.excused else ()


def is_beyond(figure: float, *others: float) -> bool:
    """Whether it is far larger than all the others. A NaN among them makes it False."""
    least = abs(figure) / BEYOND_BELIEF
    for other in others:  # noqa: SIM110  # A generator would double the cost, at every step.
        if not least > abs(other):
            return False
    return True
