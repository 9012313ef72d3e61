"""From a folder of results to its report."""

import os
from pathlib import Path

from driftrl.core.errors import InputError
from driftrl.report.outputs import Outputs
from driftrl.studies.results import StudyResults, load_results
from driftrl.studies.store import open_store


def write_report(
    folder: str | os.PathLike[str] | StudyResults,
    study: str | None = None,
    *,
    overwrite: bool = False,
) -> Path:
    """Write report.html, tables.tex and figures/ beside a study's results, and return the page.

    Give what `run_study` returned, or a folder, for its latest study or the one named. A file that
    you made or edited is kept, and ours takes a numbered name, unless you say `overwrite`.
    """
    if not isinstance(folder, StudyResults):
        results, place = load_results(folder, study), Path(folder)
    elif study is None:
        results, place = folder, folder.folder
    else:
        raise InputError("results are of one study already, so give no study's name with them")
    from driftrl.report.page import Page

    with open_store(place) as store:
        outputs = Outputs(store, overwrite)
        page = Page(results, outputs)
        outputs.write("tables.tex", page.latex.encode())
        written = outputs.write("report.html", page.html.encode())
        outputs.remove_earlier_figures()
    return place / written
