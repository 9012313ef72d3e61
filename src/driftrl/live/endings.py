"""A log's episodes, joined into one continuing task as `driftrl.gym` joins them.

A step that terminates leads to the next episode's first state. One that is truncated stays as it
happened.
"""

import numpy as np

from driftrl.core.arrays import Bools, Ints
from driftrl.io.log import ABSENT, Log
from driftrl.live.timeline import Timeline, breaks_in

# A state that is entered this often and never left is no accident of where the log stops.
_DEAD_END = 10


def join_episodes(log: Log, timeline: Timeline) -> tuple[Ints, Bools, list[str]]:
    """Each row's next state, whether it terminated, and a note on any unexplained breaks."""
    chain = timeline.chain
    is_end = log.is_flagged[chain]
    if log.episode is not None:
        is_end[:-1] |= np.diff(log.episode[chain]) != 0
    is_followed = np.arange(len(log)) < len(log) - 1
    if timeline.clock == "step" and log.step is not None and chain is timeline.order:
        is_followed[:-1] = np.diff(log.step[chain]) == 1
    notes = _remarks_on_breaks(log, chain, is_end, is_followed)
    if not is_end.any():
        return log.next_state, is_end, notes
    places = np.flatnonzero(_terminations(log, chain, is_end))
    # Where the log does not show the next start, the latest one stands in for it.
    starts = np.concatenate([[0], np.flatnonzero(is_end & is_followed) + 1])
    restarts = starts[np.searchsorted(starts, places + 1, "right") - 1]
    next_state, terminated = log.next_state.copy(), np.zeros(len(log), np.bool_)
    next_state[chain[places]], terminated[chain[places]] = log.state[chain[restarts]], True
    return next_state, terminated, notes


def _terminations(log: Log, chain: Ints, is_end: Bools) -> Bools:
    """Which of the ends belong to the task. All arrays here are in the order of `chain`."""
    flags = {name: each[chain] for name, each in log.flags.items()}
    arrived = log.next_state[chain]
    if "terminated" in flags:
        return flags["terminated"] | (arrived == ABSENT)
    if "truncated" in flags and "done" in flags:
        return flags["done"] & ~flags["truncated"]
    goes_on = _is_among(arrived, ~is_end)
    if "done" not in flags:
        return is_end & ~goes_on & ~flags.get("truncated", np.False_)
    # `done` also marks a time limit: the longest episodes, ended by a step that elsewhere goes on.
    ends = np.flatnonzero(is_end)
    lengths = np.diff(ends, prepend=-1)
    is_longest = np.zeros(len(log), np.bool_)
    is_longest[ends[lengths == lengths.max()]] = True
    pair = (log.state * (log.action.max() + 1) + log.action)[chain]
    return flags["done"] & ~(is_longest & goes_on & _is_among(pair, ~is_end))


def _is_among(numbers: Ints, rows: Bools) -> Bools:
    return np.isin(numbers, numbers[rows])


def _remarks_on_breaks(log: Log, chain: Ints, is_end: Bools, is_followed: Bools) -> list[str]:
    places = breaks_in(log, chain)
    places = places[~is_end[places] & is_followed[places]]
    if not len(places):
        return []
    if not log.flags.keys() & {"terminated", "done"}:
        entered = np.bincount(log.next_state[chain[places]])
        dead_ends = np.setdiff1d(np.flatnonzero(entered >= _DEAD_END), log.state)
        log.refuse(
            np.isin(log.next_state, dead_ends),
            "next_state",
            "is often reached and never left, as if it ended an episode. Add a column called "
            "'terminated' that is true on the rows that do, and false on the others",
        )
    first = log.table.place(int(chain[places[0] + 1]))
    return [
        f"{len(places):,} row(s) do not start in the state where the one before ended, first "
        f"{first}. Each was learned as it stands, as after a truncation"
    ]
