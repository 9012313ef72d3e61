"""Regret over time: each agent's mean over seeds, with a pointwise 95% band."""

import re
import textwrap
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import StrMethodFormatter

from driftrl.evaluation.results import AgentResult, Results
from driftrl.evaluation.statistics import margin_of
from driftrl.evaluation.summary import headline

# Okabe and Ito's colours for colour-blind readers, less the yellow, which is faint on white.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", ":", "-.")
_MARKERS = "osD^vPX<>"
_MARKER_SLOTS = 12


def regret_figure(results: Results) -> Figure:
    """The legend ranks the agents. Without the oracle there is no regret, so it shows reward."""
    metric = "reward" if results.optimal is None else "regret"
    figure = Figure(figsize=(10, max(5.0, 1 + 0.3 * len(results.agents))), layout="constrained")
    axes = figure.subplots()
    opacity = min(0.2, 0.7 / len(results.agents))
    # Styles follow the order asked, so that an agent keeps its look from one plot to the next.
    lines = {
        agent.name: _draw_agent(axes, agent, metric, number, opacity)
        for number, agent in enumerate(results)
    }
    entries = [(lines[agent.name], _folded(agent.name, 32)) for agent in results.ranking()]
    shared = set.intersection(*(set(each.change_steps) for each in results.yardsticks.values()))
    marks = [axes.axvline(step, color="0.7", linewidth=0.8, zorder=0) for step in sorted(shared)]
    entries += [(mark, "change of model") for mark in marks[:1]]

    handles, labels = zip(*entries, strict=True)
    legend = figure.legend(
        handles, labels, loc="outside right center", frameon=False, handlelength=4
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    axes.set_title(_folded(headline(results)[0], 65), loc="left", parse_math=False)
    band = " (mean and 95% band)" if len(results.yardsticks) > 1 else ""
    axes.set(xlabel="step", ylabel=f"cumulative {metric}{band}", xlim=(0, results.horizon))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.locator_params(axis="x", nbins=5, integer=True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", color="0.92")
    axes.set_axisbelow(True)
    return figure


def _draw_agent(axes: Axes, agent: AgentResult, metric: str, number: int, opacity: float) -> Line2D:
    steps = np.append(0, agent.runs[0].yardsticks.marks)
    curves = np.array([np.append(0, getattr(run, f"{metric}_curve")) for run in agent.runs])
    mean, colour = curves.mean(axis=0), _COLOURS[number % len(_COLOURS)]
    if len(curves) > 1:
        margin = margin_of(curves)
        axes.fill_between(
            steps, mean - margin, mean + margin, color=colour, alpha=opacity, linewidth=0
        )
    # Agents that learn nothing share one line, where only staggered markers tell them apart.
    spacing = max(1, len(steps) // 4)
    style: dict[str, Any] = {
        "linestyle": _DASHES[number // len(_COLOURS) % len(_DASHES)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markevery": (spacing * (number % _MARKER_SLOTS + 1) // _MARKER_SLOTS, spacing),
    }
    return axes.plot(steps, mean, color=colour, markersize=5, **style)[0]


def _folded(label: str, width: int) -> str:
    """Lines break between a specification's parameters where they can."""
    return textwrap.fill(re.sub(r",(?=[^\d\s])", ", ", label), width)
