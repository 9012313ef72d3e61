"""Options that several commands share, and the environment that they describe."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from driftrl.envs.environment import Environment

AsJson = Annotated[bool, typer.Option("--json", help="Print only one JSON object.")]
# A float, so that 1e6 can be typed. The library refuses fractions.
Horizon = Annotated[
    float | None,
    typer.Option(
        metavar="T", help="Steps in a run: 100,000, or the length of a trace or schedule."
    ),
]
Workers = Annotated[int | None, typer.Option(metavar="N", help="Threads: by default, one a core.")]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where results are stored.")]
ResultsFolder = Annotated[Path, typer.Argument(metavar="DIR")]
StudyName = Annotated[
    str | None, typer.Option(metavar="NAME", help="One of DIR's studies: by default, the latest.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")
]
TraceFile = Annotated[
    str | None, typer.Option(metavar="FILE", help="A measured trace for an applied environment.")
]
Column = Annotated[
    str | None,
    typer.Option(metavar="NAME_OR_NUMBER", help="The trace's column. Numbers count from 1."),
]


def environment_for(spec: str, trace: str | None, column: str | None) -> "Environment":
    from driftrl.envs.registry import make_env

    given = {"trace": trace, "column": column}
    return make_env(spec, **{key: value for key, value in given.items() if value is not None})


def steps_in(horizon: float | None) -> int | None:
    from driftrl.core.limits import MAX_HORIZON, whole_number

    return None if horizon is None else whole_number("horizon", horizon, 1, MAX_HORIZON)
