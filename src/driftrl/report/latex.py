"""Tables as LaTeX that needs no package, and in which users' text is never a command."""

import re

from driftrl.report.tables import Table

# A float cannot break across pages, so a longer table goes on in another.
_ROWS_PER_FLOAT = 40
_SPELLED = {
    **{each: f"\\{each}" for each in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    # At the start of a row, the \\ before it would take these for its own arguments.
    "[": "{[}",
    "*": "{*}",
}


def escaped(text: str) -> str:
    spelled = "".join(_SPELLED.get(each, each if each.isprintable() else " ") for each in text)
    return re.sub("-(?=-)", "-{}", spelled)


def as_latex(table: Table, heading: str) -> str:
    header, *body = (
        " & ".join(
            rf"\textbf{{{escaped(cell)}}}" if (row, column) in table.bold else escaped(cell)
            for column, cell in enumerate(cells)
        )
        + r" \\"
        for row, cells in enumerate(table.rows)
    )
    lines = []
    for first in range(0, len(body), _ROWS_PER_FLOAT):
        caption = f"{heading}. {'Continued.' if first else table.caption}"
        lines += [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{escaped(caption)}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(table.rows[0]) - 1)}}}",
            *(r"\hline", header, r"\hline", *body[first : first + _ROWS_PER_FLOAT], r"\hline"),
            r"\end{tabular}",
            r"\end{table}",
        ]
    return "\n".join(lines) + "\n"
