"""Figures and their margins as text, the same in the terminal, in notebooks and in reports."""

from driftrl.evaluation.statistics import Estimate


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
