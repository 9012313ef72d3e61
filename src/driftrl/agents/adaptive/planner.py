"""The planner: relative value iteration, a few states at a time.

    value(s) = max_a [ r(s,a) + optimism(s,a) + p·value ] − gain

The gain follows the errors on the agent's own path. Sweeps run from the state visited last to the
one visited longest ago. Value flows backward along the way that the agent travelled, so this order
carries it down a corridor of any length in one sweep.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.adaptive.contracts import Forecast, Survey
from driftrl.agents.adaptive.tuning import RESOLUTION, Tuning
from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import part
from driftrl.jit.indexing import unsigned

UNSEEN = -1


@part
class OnlinePlanner(NamedTuple):
    values: Floats
    links: Records  # the states seen, in a ring that one more record closes
    totals: Records

    @staticmethod
    def new(n_states: int) -> "OnlinePlanner":
        real, whole = np.float64, np.int64
        links = records(n_states + 1, newer=whole, older=whole)
        links[:], links[-1] = UNSEEN, n_states
        totals = records(
            1, gain=real, credit=real, last_error=real, appraised=real, seen=whole, cursor=whole
        )
        totals["cursor"] = n_states
        return OnlinePlanner(np.zeros(n_states), links, totals)

    def gain(self) -> float:
        return self.totals[0]["gain"]

    def states_seen(self) -> int:
        return self.totals[0]["seen"]

    def note_move(self, state: int, next_state: int) -> bool:
        links, totals, end = self.links, self.totals[0], len(self.values)
        here = links[unsigned(state)]
        if totals["cursor"] == state:
            totals["cursor"] = here["newer"]
        if here["newer"] == UNSEEN:
            totals["seen"] += 1
        else:
            links[unsigned(here["newer"])]["older"] = here["older"]
            links[unsigned(here["older"])]["newer"] = here["newer"]
        here["newer"], here["older"] = end, links[end]["older"]
        links[unsigned(here["older"])]["newer"] = links[end]["older"] = state
        is_new = links[unsigned(next_state)]["newer"] == UNSEEN
        if is_new:
            self.values[next_state] = self.values[state]
        return bool(is_new)

    def worth(self, seen: Forecast, error: float, survey: Survey, tuning: Tuning) -> float:
        # The leak pulls back the values of states that have become unreachable.
        mean = seen.reward + (1 - RESOLUTION) * seen.next_value
        # The cap stops optimism from feeding on the spread of values that it creates.
        optimism = tuning.optimism * min(survey.span, error)
        # Without hope, it can settle for a poor reward after a switch, on stale knowledge.
        return mean + optimism + tuning.hope * seen.lasting_doubt * (survey.top - seen.reward)

    def note_appraisal(self, state: int) -> None:
        self.totals[0]["appraised"] = self.values[unsigned(state)]

    def value_ahead(self, state: int, next_state: int) -> float:
        is_same = next_state == state
        return self.totals[0]["appraised"] if is_same else self.values[unsigned(next_state)]

    def sweeps_due(self, is_hurried: bool, tuning: Tuning) -> int:
        totals, haste = self.totals[0], tuning.most_backups if is_hurried else 1.0
        credit = totals["credit"] + min(tuning.most_backups, haste * totals["seen"] / tuning.lap)
        totals["credit"] = credit - int(credit)
        return int(credit)

    def next_in_sweep(self) -> int:
        older = self.links[unsigned(self.totals[0]["cursor"])]["older"]
        if older == len(self.values):
            older = self.links[unsigned(older)]["older"]
        self.totals[0]["cursor"] = older
        return older

    def back_up(self, state: int, best: float, is_on_path: bool, tuning: Tuning) -> None:
        totals = self.totals[0]
        error = best - totals["gain"] - self.values[unsigned(state)]
        self.values[unsigned(state)] += error
        if is_on_path:
            # An error in the gain comes back once a lap, and a lap can visit every state.
            totals["gain"] += tuning.gain_step * error / (1 + totals["seen"])
            # Errors that persist are a change in the gain, which can be followed at once.
            last, totals["last_error"] = totals["last_error"], error
            lasting = max(0.0, min(error, last)) + min(0.0, max(error, last))
            totals["gain"] += tuning.lasting_gain_step * lasting
