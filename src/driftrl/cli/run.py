"""``driftrl run``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from driftrl.cli import options
from driftrl.cli.folder import check_writable
from driftrl.cli.output import print_lines, print_ranking
from driftrl.core.text import printable

if TYPE_CHECKING:
    from driftrl.studies.file import Study
    from driftrl.studies.results import StudyResults

_MOST_RANKINGS, _MOST_FAILURES = 25, 10


def run(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml")],
    out: options.OutFolder,
    workers: options.Workers = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Run a study, or what it still lacks. It can be stopped and started again at any time."""
    results = run_with_progress(study, out, workers, scheduler)
    print_study(results)
    if results.compared:
        print_lines([f"`driftrl report {out}` makes the page and the figures."])
    exit_if_failed(results)


def run_with_progress(
    study: "Path | Study", out: Path, workers: int | None, scheduler: str | None
) -> "StudyResults":
    check_writable(out)
    from driftrl.cli.progress import progress_bar

    with progress_bar() as advance:
        from driftrl.studies.runner import run_study

        return run_study(study, out, workers=workers, scheduler=scheduler, progress=advance)


def print_study(results: "StudyResults") -> None:
    if len(results.compared) <= _MOST_RANKINGS:
        for each in results.compared:
            print_ranking(each.results)
            print_lines([""])
    stored = sum(len(each.results.runs) for each in results.compared)
    print_lines(
        [
            *results.notes,
            f"Computed {results.computed:,} runs, any tuning included; {stored:,} are reported.",
        ]
    )


def exit_if_failed(results: "StudyResults") -> None:
    if not results.failures:
        return
    typer.echo(
        f"driftrl: failed runs, to be tried again next time: {len(results.failures):,}", err=True
    )
    for failure in results.failures[:_MOST_FAILURES]:
        cause = failure.error.partition("\n")[0]
        typer.echo(
            printable(f"  {failure.agent} on {failure.env}, seed {failure.seed}: {cause}"), err=True
        )
    raise typer.Exit(1)
