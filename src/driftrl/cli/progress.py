"""Progress on standard error: a bar on a terminal, and a line now and then in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    Progress,
    TaskProgressColumn,
    TextColumn,
    TimeElapsedColumn,
    TimeRemainingColumn,
)

_LOG_SECONDS, _ESTIMATE_SECONDS = 60, 3600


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
        TextColumn("remaining"),
        TimeRemainingColumn(),
        console=_CursorKeepingConsole(stderr=True),
        disable=not sys.stderr.isatty(),
        speed_estimate_period=_ESTIMATE_SECONDS,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task("Compiling (first run only) and preparing", total=None)
        logged_at = began = time.monotonic()

        def advance(done: int, total: int) -> None:
            nonlocal logged_at, began
            # Compiling and the oracle's backward pass come first, and say nothing of the pace.
            if not bar.tasks[0].completed:
                logged_at = began = time.monotonic()
            bar.update(task, description="Running", advance=done, total=total)
            if bar.disable and done and time.monotonic() - logged_at > _LOG_SECONDS:
                logged_at, state = time.monotonic(), bar.tasks[0]
                # Rich's own estimate looks at the last thousand reports only.
                seconds = (logged_at - began) * max(total / state.completed - 1, 0)
                left = timedelta(seconds=round(seconds))
                print(f"{state.percentage:.0f}% done, about {left} remaining", file=sys.stderr)

        yield advance
