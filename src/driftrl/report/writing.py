"""From a folder of results to its report."""

import os
from pathlib import Path

from driftrl.report.outputs import Outputs
from driftrl.studies.results import read_results
from driftrl.studies.store import open_store


def write_report(folder: str | os.PathLike[str], study: str | None = None) -> Path:
    """Write report.html, tables.tex and figures/ for the folder's latest study, or a named one.

    Returns the page's path, which is numbered if a file of your own has that name.
    """
    return write_report_with_notes(folder, study)[0]


def write_report_with_notes(
    folder: str | os.PathLike[str], study: str | None
) -> tuple[Path, list[str]]:
    """The page's path, and what a reader should know about the results on it."""
    with open_store(folder) as store:
        results = read_results(store, store.manifest(study))
        from driftrl.report.page import Page

        outputs = Outputs(store)
        page = Page(results, outputs)
        outputs.write("tables.tex", page.latex)
        written = outputs.write("report.html", page.html)
        outputs.remove_earlier_figures()
        return written, results.notes
