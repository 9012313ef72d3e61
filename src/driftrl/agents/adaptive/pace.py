"""Which filter to believe, and when the world has switched.

Filters race on their one-step prediction errors, pooled over all pairs, once for rewards and once
for transitions. No score falls more than a fixed amount behind the leader's, so a long calm does
not slow the next change of lead. Beside the race, each filter that is far quicker than the usual
leader keeps a CUSUM of its evidence against it. One that crosses its threshold signals a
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
# Alarms this few steps apart are reported as one change.
_SAME_CHANGE = 100
_FRESH_GAIN = 0.5
_GAIN_SMOOTHING = 0.05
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
            usual=np.int64,
            score=per_filter,
            suspicion=per_filter,
            handicap=per_filter,
            mean_gain=per_filter,
            squared_error=per_filter,
        )
        races["mean_gain"] = _FRESH_GAIN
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
        leader_error, usual_error = error[race["leader"]], error[race["usual"]]
        quick = tuning.alarm_ratio * mean_gain[race["usual"]]
        ahead = suspects = alarms = 0
        for index in range(N_FILTERS):
            evidence = max(-cap, min(cap, (leader_error - error[index]) * weight))
            evidence -= race["handicap"][index]
            score[index] = max(score[index] + evidence, -tuning.evidence_cap)
            gain = gains[index] + context_gain * CONTEXTUAL[index]
            mean_gain[index] += _GAIN_SMOOTHING * (gain - mean_gain[index])
            evidence = max(-cap, min(cap, (usual_error - error[index]) * weight))
            evidence -= race["handicap"][index]
            suspicion[index] = max(0.0, suspicion[index] + evidence) * (mean_gain[index] > quick)
            suspects += suspicion[index] > tuning.open_case
            ahead += score[index] > 0
            alarms += suspicion[index] > tuning.alarm_threshold
        if ahead:
            leader, top = 0, 0.0
            for index in range(N_FILTERS):
                leader, top = index if score[index] > top else leader, max(top, score[index])
            race["leader"] = leader
            for index in range(N_FILTERS):
                score[index] = max(score[index] - top, -tuning.evidence_cap)
        # While a case is being built, a change of lead must not change who it is against.
        if not suspects:
            race["usual"] = race["leader"]
        return alarms > 0

    def report_change(self, now: int) -> None:
        log = self.switches[0]
        if (
            log["count"] == 0
            or now - log["ring"][(log["count"] - 1) % SWITCHES_KEPT] > _SAME_CHANGE
        ):
            log["ring"][log["count"] % SWITCHES_KEPT] = now
            log["count"] += 1

    def declare_switch(self, channel: int, now: int) -> None:
        self.report_change(now)
        self.switches[0]["latest"], score = now, self.races[channel]["score"]
        # Once discounted, the slow filters may well be the best again.
        for index in range(N_FILTERS):
            score[index] = max(score[index], _FRESH_HEARING)
            for either in range(2):
                self.races[either]["mean_gain"][index] = _FRESH_GAIN
