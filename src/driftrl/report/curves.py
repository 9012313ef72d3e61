"""Regret or reward over time: each agent's mean over seeds, with a pointwise 95% band."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from driftrl.core.errors import InputError, unknown_name
from driftrl.evaluation.results import AgentResult, Results
from driftrl.evaluation.statistics import margin_of

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

    from driftrl.report.style import Plot

MOST_LINES = 14
_MARKER_SLOTS = 12


def regret_figure(results: Results, metric: Literal["regret", "reward"] = "regret") -> "Plot":
    """A Matplotlib figure of the best 14 agents, ranked in its legend.

    Without the oracle there is no regret, so it shows reward.
    """
    from driftrl.report.style import AS_TYPED, Plot, folded, line_style, tidy

    if not isinstance(results, Results):
        raise InputError(
            "regret_figure draws one comparison: what compare returns, or a study's results[label]"
        )
    if metric not in ("regret", "reward"):
        raise unknown_name("metric", str(metric), ("regret", "reward"))
    metric = "reward" if results.optimal is None else metric
    figure = Plot(10, 5)
    axes = figure.subplots()
    best = [agent.name for agent in results.ranking()[:MOST_LINES]]
    opacity = min(0.2, 0.7 / len(best))
    # Styles follow the order asked, so that an agent keeps its look from one plot to the next.
    lines = {
        agent.name: _draw_agent(axes, agent, metric, number, opacity, line_style(number))
        for number, agent in enumerate(each for each in results if each.name in best)
    }
    entries = {name: lines[name] for name in best}
    shared = set.intersection(*(set(each.change_steps) for each in results.yardsticks.values()))
    for step in sorted(shared):
        entries["change of model"] = axes.axvline(step, color="0.7", linewidth=0.8, zorder=0)
    figure.add_legend(entries)

    title = results.headline()[0]
    if len(best) < len(results.agents):
        title += f"; the best {len(best)} of {len(results.agents):,} agents"
    axes.set_title(folded(title, 65), loc="left", **AS_TYPED)
    band = " (mean and 95% band)" if len(results.yardsticks) > 1 else ""
    axes.set(xlabel="step", ylabel=f"cumulative {metric}{band}", xlim=(0, results.horizon))
    axes.locator_params(axis="x", nbins=5, integer=True)
    tidy(axes)
    return figure


def _draw_agent(
    axes: "Axes",
    agent: AgentResult,
    metric: str,
    number: int,
    opacity: float,
    style: dict[str, Any],
) -> "Artist":
    steps = np.append(0, agent.runs[0].yardsticks.marks)
    curves = np.array([np.append(0, getattr(run, f"{metric}_curve")) for run in agent.runs])
    mean = curves.mean(axis=0)
    if len(curves) > 1:
        margin = margin_of(curves)
        axes.fill_between(
            steps, mean - margin, mean + margin, color=style["color"], alpha=opacity, linewidth=0
        )
    # Agents that learn nothing share one line, where only staggered markers tell them apart.
    spacing = max(1, len(steps) // 4)
    first = spacing * (number % _MARKER_SLOTS + 1) // _MARKER_SLOTS
    return axes.plot(steps, mean, markevery=(first, spacing), **style)[0]
