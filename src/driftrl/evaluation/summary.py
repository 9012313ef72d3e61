"""The ranked table as rows of text, for the terminal, notebooks and reports to lay out."""

from collections.abc import Container
from html import escape
from typing import TYPE_CHECKING

from driftrl.evaluation.statistics import Estimate

if TYPE_CHECKING:
    from driftrl.evaluation.results import Results


def headline(results: "Results") -> list[str]:
    variation, seeds = results.variation, len(results.yardsticks)
    lines = [
        f"{results.env}: {results.horizon:,} steps, {seeds} seed{'s' * (seeds > 1)}",
        f"V_r {figure(variation['variation_r'])}, V_p {figure(variation['variation_p'])}, "
        f"{variation['changes']:,.0f} changes",
    ]
    if results.optimal is not None and results.uniform is not None:
        lines[1] += f"; optimal {figure(results.optimal)}, uniform {figure(results.uniform)}"
    return lines


def ranked_rows(results: "Results") -> list[list[str]]:
    """A header, then a row per agent, best first, with 95% intervals."""
    ranking = results.ranking()
    metrics = [
        metric
        for metric in ("score", "regret", "gain_regret", "reward")
        if ranking[0].estimate(metric).mean is not None
    ]
    return [
        ["agent", *(metric.replace("_", " ") for metric in metrics)],
        *(
            [agent.name, *(with_margin(agent.estimate(metric), metric) for metric in metrics)]
            for agent in ranking
        ),
    ]


def as_text(results: "Results") -> str:
    rows = ranked_rows(results)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    table = [
        "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
        for name, *cells in rows
    ]
    return "\n".join([*headline(results), "", *table, "", *results.notes]).rstrip()


def as_html(results: "Results") -> str:
    above, below = ("<br>".join(map(escape, lines)) for lines in (headline(results), results.notes))
    table = html_table(ranked_rows(results))
    # Notebooks would otherwise typeset what lies between two dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore"><p>{above}</p>{table}<p>{below}</p></div>'


def html_table(rows: list[list[str]], bold: Container[tuple[int, int]] = ()) -> str:
    """The first row is the header, and `bold` holds (row, column) pairs."""

    def cell(row: int, column: int, text: str) -> str:
        tag, html = "td" if row else "th", escape(text)
        html = f"<strong>{html}</strong>" if (row, column) in bold else html
        return f"<{tag}>{html}</{tag}>"

    header, *body = (
        f"<tr>{''.join(cell(row, column, text) for column, text in enumerate(texts))}</tr>"
        for row, texts in enumerate(rows)
    )
    return f"<table><thead>{header}</thead><tbody>{''.join(body)}</tbody></table>"


def figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:z.3g}"


def with_margin(found: Estimate, metric: str) -> str:
    if found.mean is None:
        return "n/a"
    is_large = metric != "score" and abs(found.mean) >= 100
    layout = "z.3f" if metric == "score" else ",.0f" if is_large else "z.3g"
    margin = ""
    if found.margin is not None:
        is_rounding = found.margin < 1e-9 * abs(found.mean)
        margin = f" ± {0 if is_rounding else found.margin:{layout}}"
    return f"{found.mean:{layout}}{margin}"
