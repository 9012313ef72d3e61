"""What must hold in a stored `Adaptive`. See `agents.contract.invariants`."""

import numpy as np

from driftrl.agents.adaptive.filters import N_FILTERS
from driftrl.agents.adaptive.learner import Adaptive
from driftrl.agents.adaptive.model import Model
from driftrl.agents.adaptive.tuning import Tuning
from driftrl.agents.contract.invariants import check_part, columns, grown, like, require, within
from driftrl.agents.contract.task import Task


@check_part.register
def _adaptive(learner: Adaptive, task: Task) -> None:
    model, states, summary = learner.model, learner.states, learner.summary[0]
    fresh = Model.new(
        task.n_states, task.n_pairs, model.context.period, np.zeros(N_FILTERS), Tuning()
    )
    context = fresh.context._replace(loadings=grown(fresh.context.loadings, model.series))
    fresh = fresh._replace(series=grown(fresh.series, model.series), context=context)
    like(learner, Adaptive.new(task, fresh, None, Tuning()))
    _check_model(model, task)
    stores = (*model[:4], model.pace.races, *model.context[:3], learner.interest.pairs)
    for store in (*stores, states, learner.summary, learner.tuning):
        for name, column in columns(store):
            require(np.isfinite([column.min(), column.max()]).all(), f"{name} is infinite")
    require(np.array_equal(learner.interest.pairs["allowed"], task.allowed.ravel()), "the actions")
    within(states["greedy"], 0, task.n_actions, "an action")
    within(states["habit"], -1, task.n_actions, "the starting policy")
    within(summary["appraised"], -1, task.n_states, "the state last appraised")
    # These two decide how long a step's loop runs. Rounding can take the credit past 0 or 1.
    within(summary["sweep_credit"], -1, 2, "the sweep's credit")
    most_backups = learner.tuning[0]["most_sweep_backups"]
    within(most_backups, 0, Tuning().most_sweep_backups + 1, "the backups in a step")
    require(min(learner.tuning[0].tolist()) >= 0, "a constant")
    ring = np.append(np.flatnonzero(states["visits"][:-1]), task.n_states)
    for links in (states["older"], states["newer"], summary["cursor"]):
        require(np.isin(links, ring).all(), "a link between states")
    is_linked = np.array_equal(states["newer"][states["older"][ring]], ring)
    is_counted = summary["states_seen"] == len(ring) - 1 and states["visits"].min() >= 0
    require(is_linked and is_counted, "the order of states")


def _check_model(model: Model, task: Task) -> None:
    totals, visits, n_series = model.totals[0], model.pairs["visits"], model.pairs["n_series"]
    seen = np.flatnonzero(visits)
    within(len(model.series), max(2, totals["series"]), model.slots.size + 3, "the pool's length")
    within(n_series[seen], 2, model.slots.shape[1] + 1, "a pair's number of series")
    within(visits, 0, totals["now"] + 1, "a count of visits")
    within(model.pairs["last_step"], 0, totals["now"] + 1, "a pair's clock")
    require(np.count_nonzero(n_series) == len(seen) == totals["pairs"], "the number of pairs")
    slots = model.slots[seen]
    is_used = np.arange(slots.shape[1]) < n_series[seen, None]
    require(is_used.sum() == totals["series"], "the number of series")
    require(np.array_equal(np.sort(slots[is_used]), np.arange(totals["series"])), "a pair's series")
    within(model.series["state"][slots[:, 1:][is_used[:, 1:]]], 0, task.n_states, "a next state")
    for name in ("leader", "usual"):
        within(model.pace.races[name], 0, N_FILTERS, "a leading filter")
    require(model.pace.switches["count"] >= 0 and totals["repeats"] >= 0, "a count")
