"""``driftrl reproduce``."""

from typing import Annotated

import typer

from driftrl.cli import options
from driftrl.cli.output import print_lines
from driftrl.cli.report import announce
from driftrl.cli.run import exit_if_failed, print_study, run_with_progress


def reproduce(
    paper: Annotated[str, typer.Argument(metavar="vb-ucrl|sw-ucrl")],
    out: options.OutFolder,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="Run seeds 0 to N-1 in every experiment.")
    ] = None,
    horizon: Annotated[
        float | None, typer.Option(metavar="T", help="Steps in each experiment's longest run.")
    ] = None,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Run a paper's experiments and write their report. It takes minutes, and can be resumed."""
    from driftrl.report.writing import write_report
    from driftrl.studies.papers import STUDY_FILES, paper_study

    study = paper_study(paper, seeds=seeds, horizon=options.steps_in(horizon))
    results = run_with_progress(study, out, workers, scheduler)
    page = write_report(results)
    print_study(results)
    print_lines([f"The study file is {STUDY_FILES[study.name]}."])
    announce(page)
    exit_if_failed(results)
