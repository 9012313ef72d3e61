"""Which filter to believe, and when the world has switched.

Filters race on their one-step prediction errors, pooled over all pairs, once for rewards and once
for transitions. No score falls more than a fixed amount behind the leader's, so a long calm does
not slow the next change of lead. Beside the race, each filter that is far quicker than the usual
leader keeps a CUSUM of its evidence against the leader. One that crosses its threshold signals a
switch, and every plain filter's knowledge is discounted.
"""

from typing import NamedTuple

import numpy as np

from driftrl.agents.adaptive.filters import CONTEXTUAL, N_FILTERS
from driftrl.agents.adaptive.tuning import Tuning
from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import part

REWARDS, TRANSITIONS = 0, 1
SWITCHES_KEPT = 256
_FRESH_GAIN = 0.5
_GAIN_SMOOTHING, _USUAL_SMOOTHING = 0.05, 0.01
_FRESH_HEARING = -1.0


@part
class Pace(NamedTuple):
    races: Records
    switches: Records

    @staticmethod
    def new(barred: Floats) -> "Pace":
        """`barred` is 1 for each filter that may never lead."""
        per_filter = (np.float64, N_FILTERS)
        races = records(
            2,
            leader=np.int64,
            noise=np.float64,
            usual_gain=np.float64,
            score=per_filter,
            suspicion=per_filter,
            handicap=per_filter,
            mean_gain=per_filter,
            reverted=per_filter,
            squared_error=per_filter,
        )
        races["mean_gain"] = races["usual_gain"] = _FRESH_GAIN
        races["handicap"] = 1e9 * barred
        switches = records(1, count=np.int64, latest=np.int64, ring=(np.int64, SWITCHES_KEPT))
        switches["latest"] = -1
        return Pace(races, switches)

    def switch_steps(self) -> list[int]:
        return sorted(self.switches[0]["ring"][: self.switches[0]["count"]].tolist())

    def judge(
        self, channel: int, gains: Floats, context_gain: float, weight: float, tuning: Tuning
    ) -> bool:
        """Score the errors just made, and say if they signal a switch.

        `weight` turns a difference of squared errors into nats.
        """
        race, cap = self.races[channel], tuning.step_evidence_cap
        score, suspicion, mean_gain = race["score"], race["suspicion"], race["mean_gain"]
        error = race["squared_error"]
        race["usual_gain"] += _USUAL_SMOOTHING * (mean_gain[race["leader"]] - race["usual_gain"])
        leader_error, quick = error[race["leader"]], tuning.alarm_ratio * race["usual_gain"]
        ahead = alarms = 0
        for index in range(N_FILTERS):
            evidence = max(-cap, min(cap, (leader_error - error[index]) * weight))
            evidence -= race["handicap"][index]
            score[index] = max(score[index] + evidence, -tuning.evidence_cap)
            gain = gains[index] + context_gain * CONTEXTUAL[index]
            mean_gain[index] += _GAIN_SMOOTHING * (gain - mean_gain[index])
            suspicion[index] = max(0.0, suspicion[index] + evidence) * (mean_gain[index] > quick)
            ahead += score[index] > 0
            alarms += suspicion[index] > tuning.alarm_threshold
        if ahead:
            for index in range(N_FILTERS):
                race["leader"] = index if score[index] > score[race["leader"]] else race["leader"]
            top = score[race["leader"]]
            for index in range(N_FILTERS):
                score[index] = max(score[index] - top, -tuning.evidence_cap)
        return alarms > 0

    def declare_switch(self, channel: int, now: int) -> None:
        log, score = self.switches[0], self.races[channel]["score"]
        log["ring"][log["count"] % SWITCHES_KEPT] = log["latest"] = now
        log["count"] += 1
        # Once discounted, the slow filters may well be the best again.
        for index in range(N_FILTERS):
            score[index] = max(score[index], _FRESH_HEARING)
        self.races[REWARDS]["usual_gain"] = self.races[TRANSITIONS]["usual_gain"] = _FRESH_GAIN
