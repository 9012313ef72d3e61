"""``driftrl evaluate``."""

from pathlib import Path
from typing import Annotated

import typer

from driftrl.cli import controllers, options
from driftrl.cli.folder import check_writable
from driftrl.cli.output import as_json, print_lines


def evaluate(
    log: controllers.LogFile,
    controller: Annotated[str, controllers.CONTROLLER],
    resume: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Start from this saved controller.")
    ] = None,
    time: controllers.Time = None,
    time_format: controllers.TimeFormat = None,
    unit: controllers.Unit = None,
    out: Annotated[
        Path, typer.Option(metavar="PAGE", help="The page. If the name is taken, it gets a number.")
    ] = Path("evaluation.html"),
    json: options.AsJson = False,
) -> None:
    """Say whether a controller would have beaten its rule on a log."""
    from driftrl.report.verdict_page import write_verdict_page

    check_writable(out.parent, [out.name])
    judged = controllers.controller_named(controller, resume)
    verdict = judged.evaluate(log, time=time, unit=unit, time_format=time_format)
    page = write_verdict_page(verdict, f"{controller} on {log.name}", out)
    if json:
        typer.echo(as_json(verdict.to_dict() | {"page": str(page)}))
    else:
        print_lines([*str(verdict).splitlines(), f"Wrote {page}."])
