"""What `Controller.evaluate` found."""

import math
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple


class Stretch(NamedTuple):
    """Consecutive steps of the replay, with each side's mean reward."""

    end: float  # wall-clock seconds or, with no times, a count of each unit's steps
    steps: int
    controller: float
    rule: float
    learner_share: float


@dataclass(frozen=True)
class Verdict:
    """`difference` is the controller's reward a step less the rule's, and `interval` is for 95%.

    Where the log gives no estimate, they are NaN and (−inf, inf), and `over_time` is empty.
    """

    answer: str  # "better", "worse" or "cannot tell"
    reason: str
    difference: float = math.nan
    interval: tuple[float, float] = (-math.inf, math.inf)
    step_matched: float | None = None  # the share of logged rows that `step` gave
    over_time: tuple[Stretch, ...] = ()
    has_dates: bool = False
    notes: tuple[str, ...] = ()

    @property
    def steps(self) -> int:
        return sum(each.steps for each in self.over_time)

    @property
    def headline(self) -> str:
        if self.answer == "cannot tell":
            return "The log cannot tell whether the controller beats the rule"
        return f"The controller would have done {self.answer} than the rule"

    @property
    def figures(self) -> str:
        if not self.over_time:
            return ""
        low, high = self.interval
        return (
            f"Over {self.steps:,} steps, its reward differs from the rule's by "
            f"{self.difference:+z.4g} a step (95% interval {low:z.4g} to {high:z.4g})."
        )

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"over_time": [each._asdict() for each in self.over_time]}

    def __str__(self) -> str:
        return "\n".join(
            filter(None, [f"{self.headline}.", self.figures, self.reason, *self.notes])
        )

    def __repr__(self) -> str:
        return f"Verdict({self.answer!r}, difference={self.difference}, interval={self.interval})"
