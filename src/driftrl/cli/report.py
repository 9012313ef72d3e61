"""``driftrl report``."""

from pathlib import Path
from typing import Annotated

import typer

from driftrl.cli import options
from driftrl.cli.output import print_lines
from driftrl.cli.overheads import spare_overheads


def report(
    folder: options.ResultsFolder,
    study: options.StudyName = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace even the files that you made or edited.")
    ] = False,
) -> None:
    """Write a study's page, its figures as PDF and PNG, and its tables as LaTeX."""
    spare_overheads()
    from driftrl.report.writing import write_report
    from driftrl.studies.results import load_results

    results = load_results(folder, study)
    page = write_report(results, overwrite=overwrite)
    print_lines(results.notes)
    announce(page)


def announce(page: Path) -> None:
    shown = page.relative_to(Path.cwd()) if page.is_relative_to(Path.cwd()) else page
    print_lines([f"Wrote {shown}, with its figures and LaTeX tables beside it."])
