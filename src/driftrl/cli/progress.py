"""A progress bar on standard error, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn


class _CursorKeepingConsole(Console):
    """Ctrl-C ends the process with no clean-up, so a hidden cursor would stay hidden."""

    def show_cursor(self, show: bool = True) -> bool:
        return False


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    """Yield a function of the work newly done and the work in all, for any thread to call."""
    with Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=_CursorKeepingConsole(stderr=True),
        disable=not sys.stderr.isatty(),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("Compiling (first run only) and preparing", total=None)
        yield lambda done, total: bar.update(task, description="Running", advance=done, total=total)
