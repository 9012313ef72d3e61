"""``driftrl export``."""

from pathlib import Path
from typing import Annotated

import typer

from driftrl.cli import options
from driftrl.cli.output import print_lines
from driftrl.cli.overheads import spare_overheads


def export(
    folder: options.ResultsFolder,
    file: Annotated[Path, typer.Argument(metavar="FILE.csv|FILE.parquet")],
    study: options.StudyName = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace FILE even if you made or edited it.")
    ] = False,
    tuning: Annotated[
        bool, typer.Option("--tuning", help="Write the tuning runs in place of the reported ones.")
    ] = False,
) -> None:
    """Write a study's results with a row per run, or a service's journal as a log."""
    from driftrl.service.journal import JOURNAL

    if (folder / JOURNAL).exists() and study is None and not tuning:
        from driftrl.service.export import export_log

        print_lines([*export_log(folder, file, overwrite), f"Wrote {file}."])
        return
    spare_overheads()
    from driftrl.studies import export as exporting
    from driftrl.studies.results import load_results

    results = load_results(folder, study)
    verb = "Replaced" if file.exists() else "Wrote"
    exporting.export(results, file, overwrite, tuning)
    print_lines([*results.notes, f"{verb} {file}."])
