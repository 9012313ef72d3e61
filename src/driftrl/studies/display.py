"""The keys of a study file that shape the report, and never a result."""

from typing import Literal

from driftrl.core.settings import Settings

Metric = Literal["score", "regret", "gain_regret", "reward"]


class Display(Settings):
    """What the report makes of an experiment."""

    title: str = ""
    description: str = ""
    metric: Metric | None = None
