"""What must hold in a stored `Adaptive`. See `agents.contract.invariants`."""

from typing import Any

import numpy as np

from driftrl.agents.adaptive.context import FIRST_WAVE
from driftrl.agents.adaptive.contracts import UNTRIED
from driftrl.agents.adaptive.learner import Adaptive
from driftrl.agents.adaptive.model import END, Model
from driftrl.agents.adaptive.planner import UNSEEN, OnlinePlanner
from driftrl.agents.adaptive.tuning import GIVEN_HARMONICS, MOST_SUCCESSORS, N_FILTERS, Tuning
from driftrl.agents.contract.invariants import check_part, columns, grown, like, require, within
from driftrl.agents.contract.task import Task


@check_part.register
def _adaptive(learner: Adaptive, task: Task) -> None:
    parts: Any = learner
    model, planner, explorer = parts.model, parts.planner, parts.explorer
    has_period = model.context["features"].shape[1] == FIRST_WAVE + 2 * GIVEN_HARMONICS
    fresh: Any = Adaptive.new(task, int(has_period), np.ones(N_FILTERS, np.bool_), Tuning())
    pairs, series = grown(fresh.model.pairs, model.pairs), grown(fresh.model.series, model.series)
    fresh = fresh._replace(
        model=fresh.model._replace(pairs=pairs, series=series),
        explorer=fresh.explorer._replace(news=grown(fresh.explorer.news, explorer.news)),
    )
    like(learner, fresh)
    finite = explorer.curiosity, explorer.news, explorer.totals, learner.earned, learner.tuning
    for store in (*model, *planner, *finite):
        for name, column in columns(store):
            require(np.isfinite([column.min(), column.max()]).all(), f"{name} is infinite")
    _check_model(model, task)
    _check_planner(planner, task)
    require(np.array_equal(explorer.pairs["allowed"], task.allowed.ravel()), "the actions")
    within(explorer.totals["state"], -1, task.n_states, "the state last appraised")
    n_pairs = model.totals[0]["pairs"]
    require(explorer.totals[0]["pairs"] == n_pairs <= len(explorer.news), "the explorer's pairs")
    require(min(learner.tuning[0].tolist()) >= 0 <= learner.earned["steps"], "a constant or count")
    # This decides how long a step's loop runs.
    within(learner.tuning["most_backups"], 0, Tuning().most_backups + 1, "the backups in a step")


def _check_model(model: Model, task: Task) -> None:
    totals, rows = model.totals[0], np.sort(model.rows[model.rows != UNTRIED])
    require(np.array_equal(rows, np.arange(totals["pairs"])), "the number of pairs")
    within(totals["pairs"], 0, len(model.pairs) + 1, "the number of pairs")
    within(totals["series"], 0, len(model.series) + 1, "the number of series")
    pairs, series = model.pairs[: totals["pairs"]], model.series[: totals["series"]]
    within(pairs["visits"], 1, totals["now"] + 1, "a count of visits")
    within(pairs["last_step"], 0, totals["now"] + 1, "a pair's clock")
    within(model.races["against"], 0, N_FILTERS, "a leading filter")
    require(min(totals["changes"], totals["repeats"], totals["now"]) >= 0, "a count")
    period = model.context[0]["period"]
    require(period == 0 or period >= 1, "the period")
    # Each pair's chain holds a reward and some successors, and the chains use every series once.
    chains, index = [pairs["first"]], pairs["first"]
    for place in range(MOST_SUCCESSORS + 1):
        within(index, 0, len(series), "a pair's series")
        within(series["state"][index], 0 if place else END, task.n_states, "a next state")
        index = series["next"][index]
        chains.append(index := index[index != END] if place else index)
    is_whole = np.array_equal(np.sort(np.concatenate(chains)), np.arange(len(series)))
    require(is_whole and not len(index), "a pair's series")


def _check_planner(planner: OnlinePlanner, task: Task) -> None:
    links, totals = planner.links, planner.totals[0]
    ring = np.flatnonzero(links["newer"] != UNSEEN)
    within(totals["credit"], 0, 1, "the sweep's credit")
    for each in (links["older"][ring], links["newer"][ring], totals["cursor"], task.n_states):
        require(np.isin(each, ring).all(), "a link between states")
    is_linked = np.array_equal(links["newer"][links["older"][ring]], ring)
    require(is_linked and totals["seen"] == len(ring) - 1, "the order of states")
