"""Notes on why a learner saw too little to learn, or planned too briefly."""

import numpy as np

from driftrl.agents.ucrl.memory.restarts import Restarts
from driftrl.agents.ucrl.memory.schedules import phase_starts
from driftrl.core.arrays import Records

HELD_BACK = "is held back here"
# Less than a fiftieth of the way from chance to clairvoyance.
_AT_CHANCE = 0.02


def given_score(note: str, score: float | None) -> str:
    """Only a measured score can show that a learner which is held back has learned nothing."""
    is_at_chance = score is not None and abs(score) < _AT_CHANCE
    return note.replace(HELD_BACK, "cannot learn here") if is_at_chance else note


def capped_plans(outcome: Records, cap: int) -> list[str]:
    capped, plans = outcome[0]["unconverged"], outcome[0]["plans"]
    note = f"{capped:,} of its {plans:,} plans stopped at the cap of {cap:,} sweeps"
    return [note] if capped else []


def describe_phases(memory: Restarts) -> str:
    steps = int(memory.clock[0]["now"]) - 1
    lengths = np.diff(phase_starts(memory.schedule, steps), append=steps + 1)
    table = memory.widening.table[
        np.minimum(np.arange(len(lengths)), len(memory.widening.table) - 1)
    ]
    shares = np.minimum(1.0, lengths / memory.widening.pro_rata_over)
    reward, transition = (lengths * shares) @ table / steps
    causes = []
    if len(lengths) > 1:
        longest = f"at most {lengths.max():,} steps" if lengths.max() > 1 else "one step"
        causes.append(f"its schedule makes {len(lengths):,} phases of {longest}")
    # From half the range on, a widening alone lifts a typical reward to the cap.
    if reward >= 0.5 or transition >= 0.5:
        causes.append(
            f"its widening averages {reward:,.2f} on rewards, whose whole range is 1, "
            f"and {transition:,.2f} on transitions"
        )
    return " and ".join(causes) or "its confidence sets are still too wide at this horizon"
