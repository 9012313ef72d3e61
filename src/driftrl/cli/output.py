"""Writing to standard output. Users' text is never markup, and no cell is cut short."""

import json
import math
import shutil
import sys
import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import typer

if TYPE_CHECKING:
    from driftrl.evaluation.results import Results

_NARROWEST_NAME = 16
_GAP = 2


def printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def print_lines(lines: Iterable[str], indent: int = 0) -> None:
    """Wrapped on a terminal, and whole in a pipe, where they may be searched."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize
    wrapper = textwrap.TextWrapper(
        width, " " * indent, " " * (indent + 2), break_long_words=False, break_on_hyphens=False
    )
    for line in lines:
        typer.echo(wrapper.fill(printable(line)))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """A header and its rows. On a narrow terminal the first column folds, and figures do not."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    header, *body = cells = [[Text(printable(cell)) for cell in row] for row in rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*cells, strict=True)]
    figures = sum(width + _GAP for width in widths[1:])
    if sys.stdout.isatty():
        room = max(_NARROWEST_NAME, shutil.get_terminal_size().columns - figures)
        widths[0] = min(widths[0], room)
    table = Table(box=None, pad_edge=False)
    for number, (title, width) in enumerate(zip(header, widths, strict=True)):
        table.add_column(title, width=width, justify="right" if number else "left", overflow="fold")
    for row in body:
        table.add_row(*row)
    # Rich ignores a width on a dumb terminal unless a height comes with it.
    Console(width=widths[0] + figures, height=len(rows)).print(table)


def as_json(content: Any) -> str:
    """Strict JSON, in which a figure that is not finite is null."""
    return json.dumps(_finite(content), indent=2, allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_ranking(results: "Results") -> None:
    from driftrl.evaluation.summary import headline, ranked_rows

    print_lines([*headline(results), ""])
    print_table(ranked_rows(results))
    legend = []
    if any(agent.score is not None for agent in results):
        legend.append("Score: 0 is chance, 1 is clairvoyance.")
    if len(results.yardsticks) > 1:
        legend.append("± is a 95% interval over seeds.")
    print_lines(["", *([" ".join(legend)] if legend else []), *results.notes])
