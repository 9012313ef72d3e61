"""Warm-starting an agent from a log. Every row is checked before any is learned."""

import warnings
from typing import Any

import numpy as np

from driftrl.agents.contract.arguments import with_slack
from driftrl.core.arrays import Bools, Ints, records
from driftrl.core.errors import InputError
from driftrl.core.limits import MAX_HORIZON, MAX_STATES, whole_number
from driftrl.io.log import Log, read_log
from driftrl.io.table import Source
from driftrl.live.agent import Agent
from driftrl.live.factory import check_stated_names, make_agent

_MOST_NAMES_LISTED = 12


def fit(log: Source, agent: str | Agent = "adaptive", **settings: Any) -> Agent:
    """An agent that has observed every row of `log`: a CSV or Parquet file, or a DataFrame.

    Parameters
    ----------
    agent
        A name, or an `Agent` to continue in place.
    settings
        As for `make_agent`: `n_states`, `n_actions`, `reward_range`, `state_names` and so on.
        Sizes and a range that are not stated are inferred from the log, with a warning.
    """
    rows, made, notes = prepare(log, agent, settings)
    # Before learning, so that a warning raised as an error changes nothing.
    for note in notes:
        warnings.warn(note, stacklevel=2)
    learn(made, rows)
    return made


def prepare(
    source: Source, agent: str | Agent, settings: dict[str, Any]
) -> tuple[Log, Agent, list[str]]:
    """The checked log, the agent that is to learn it, and a line for each assumption made."""
    notes: list[str] = []
    settings = {key: value for key, value in settings.items() if value is not None}
    if not isinstance(agent, Agent) and "env" in settings:
        agent, settings = make_agent(agent, **settings), {}
    if isinstance(agent, Agent):
        if settings:
            raise InputError(f"an existing agent keeps its settings: remove {', '.join(settings)}")
        log = read_log(source, agent.states.names, agent.actions.names)
    else:
        names = [check_stated_names(k, settings.get(f"{k}_names")) for k in ("state", "action")]
        log = read_log(source, *names)
        agent = make_agent(agent, **settings | _inferred(log, settings, notes))
    _check_rows(log, agent)
    return log, agent, notes + _remarks_on_order(log)


def learn(agent: Agent, log: Log) -> None:
    """Replay a log that `prepare` has checked against this agent."""
    order, whole = _order(log), np.int64
    experience = records(
        len(order), state=whole, action=whole, reward=np.float64, next_state=whole, gap=whole
    )
    for name in ("state", "action", "next_state"):
        experience[name] = getattr(log, name)[order]
    experience["reward"] = log.reward[order].clip(*agent.reward_range)
    origin = 0
    if log.step is not None:
        origin = _origin(log.step, agent)
        experience["gap"] = np.diff(log.step[order], prepend=agent.steps + origin - 1) - 1
    agent._replay(experience, origin)


def _order(log: Log) -> Ints:
    return np.arange(len(log.state)) if log.step is None else np.argsort(log.step)


def _origin(steps: Ints, agent: Agent) -> int:
    """A new agent does not age through the time before its log, but it keeps the phase."""
    first = int(steps.min())
    return 0 if agent.steps else first - first % int(agent.told.get("period") or 1)


def _inferred(log: Log, stated: dict[str, Any], notes: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {"state_names": log.state_names, "action_names": log.action_names}
    for axis, (kind, largest) in enumerate(
        [("state", max(log.state.max(), log.next_state.max())), ("action", log.action.max())]
    ):
        names, count = found[f"{kind}_names"], stated.get(f"n_{kind}s")
        if f"{kind}_names" in stated:
            continue
        if count is None and np.ndim(stated.get("allowed", 0)) == 2:
            count = found[f"n_{kind}s"] = np.shape(stated["allowed"])[axis]
        if names:
            more = ", ..." if len(names) > _MOST_NAMES_LISTED else ""
            listed = f"{len(names):,} {kind}s ({', '.join(names[:_MOST_NAMES_LISTED])}{more})"
            way = f"name them all with --{kind}s A,B,... or {kind}_names="
            # These go by position, which must not hang on the order of the log's rows.
            if count not in (None, len(names)) or stated.keys() & {"allowed", "policy"}:
                raise InputError(f"{log.table.path} has {listed} as words; {way}")
            if count is None:
                notes.append(f"Inferred {listed} from the log. If there are more, {way}")
        elif count is None:
            found[f"n_{kind}s"] = int(largest) + 1
            notes.append(
                f"Inferred {kind}s 0 to {largest} from the log. If there are more, "
                f"state the count with --{kind}s N or n_{kind}s="
            )
    if "n_actions" in found and "allowed" not in stated:
        found["allowed"] = _only_logged_actions(log, stated | found, notes)
    if "reward_range" not in stated:
        low, high = float(log.reward.min()), float(log.reward.max())
        if low == high or 0 <= low <= high <= 1:
            low, high = min(low, 0.0), max(high, 1.0)
        found["reward_range"] = low, high
        notes.append(
            f"Inferred rewards from {low:g} to {high:g} from the log. Others will be refused, "
            "so state the true range with --reward-range LOW HIGH or reward_range="
        )
    return found


def _only_logged_actions(log: Log, settings: dict[str, Any], notes: list[str]) -> Bools | None:
    """A log of actions 1 and 50 does not show that 0 or 49 exists, or is safe to try."""
    is_logged = np.bincount(log.action) > 0
    if is_logged.all():
        return None
    notes.append(
        f"{np.count_nonzero(~is_logged):,} of those actions never occur in the log, first "
        f"{is_logged.argmin()}, and are forbidden. Stating the count allows them"
    )
    stated = settings.get("n_states") or len(settings["state_names"] or ())
    n_states = whole_number("n_states", stated, 1, MAX_STATES)
    return np.broadcast_to(is_logged, (n_states, len(is_logged)))


def _check_rows(log: Log, agent: Agent) -> None:
    def refuse(wrong: Any, column: str, complaint: str) -> None:
        log.table.refuse(wrong, log.columns[column], complaint)

    for column, labels, names in (
        ("state", agent.states, log.state_names),
        ("next_state", agent.states, log.state_names),
        ("action", agent.actions, log.action_names),
    ):
        known = f"the agent's {labels.kind}s run from 0 to {labels.count - 1}"
        if names != labels.names:
            raise InputError(f"{log.table.path} has words in column {column!r}, but {known}")
        refuse(getattr(log, column) >= labels.count, column, f"does not exist: {known}")
    refuse(~agent.allowed[log.state, log.action], "action", "is forbidden in that row's state")
    least, most = with_slack(agent.reward_range)
    outside = (log.reward < least) | (log.reward > most)
    refuse(outside, "reward", f"is outside the reward range {agent.reward_range}")
    if log.step is not None:
        refuse(
            log.step < agent.steps,
            "step",
            f"is in the agent's past: its next step is {agent.steps:,}. Remove the rows that it "
            "has seen or, if the count began again, the column",
        )
        start = agent.steps + _origin(log.step, agent)
        complaint = f"is over {MAX_HORIZON:,} steps after the start; count decisions, not time"
        refuse(log.step - start > MAX_HORIZON, "step", complaint)


def _remarks_on_order(log: Log) -> list[str]:
    order, notes = _order(log), []
    if (np.diff(order) < 0).any():
        notes.append("Put the rows in order of step")
    strides = np.diff(order if log.step is None else log.step[order])
    if len(strides) and strides.min() > 1:
        notes.append(
            "No two steps are consecutive, so most of the time counts as unobserved. "
            "If step is a time, divide it by the time between decisions"
        )
    jumps = (log.next_state[order[:-1]] != log.state[order[1:]]) & (strides == 1)
    if jumps.any():
        notes.append(
            f"{jumps.sum():,} row(s) do not start in the state where the one before ended, first "
            f"{log.table.place(int(order[1:][jumps.argmax()]))}. Rows were taken as consecutive "
            "steps, oldest first; a step column can show order and gaps"
        )
    return notes
