"""``driftrl report``."""

from pathlib import Path

from driftrl.cli import options
from driftrl.cli.output import print_lines


def report(folder: options.ResultsFolder, study: options.StudyName = None) -> None:
    """Write a study's page, its figures as PDF and PNG, and its tables as LaTeX."""
    from driftrl.report.writing import write_report_with_notes

    page, notes = write_report_with_notes(folder, study)
    print_lines(notes)
    announce(page)


def announce(page: Path) -> None:
    print_lines([f"Wrote {page}, with its figures and LaTeX tables beside it."])
