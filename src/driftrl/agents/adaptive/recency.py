"""States in order of their last visit, and a cursor that sweeps them from newest to oldest.

Value flows backward along the way the agent travelled, so this order carries it down a corridor of
any length in one sweep.
"""

from driftrl.core.arrays import Records
from driftrl.jit.compile import compiled

# The links form a ring, closed by one extra record after the last state.


@compiled
def move_to_front(states: Records, state: int, is_listed: bool) -> None:
    record, ends = states[state], states[len(states) - 1]
    if is_listed:
        states[record["newer"]]["older"] = record["older"]
        states[record["older"]]["newer"] = record["newer"]
    record["newer"], record["older"] = len(states) - 1, ends["older"]
    states[ends["older"]]["newer"] = state
    ends["older"] = state


@compiled
def next_older(states: Records, state: int) -> int:
    older = states[state]["older"]
    return states[older]["older"] if older == len(states) - 1 else older
