"""Tables as LaTeX that needs no package, and in which users' text is never a command."""

import re

from driftrl.report.tables import Table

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
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{{escaped(heading)}. {escaped(table.caption)}}}",
        rf"\begin{{tabular}}{{l{'r' * (len(table.rows[0]) - 1)}}}",
        *(r"\hline", header, r"\hline", *body, r"\hline"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
