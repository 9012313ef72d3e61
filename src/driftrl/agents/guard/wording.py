"""The guard's standing in words."""

from driftrl.agents.guard.ledger import Standing


def standing_lines(standing: Standing) -> list[str]:
    low, high = standing.interval
    lines = [
        f"The {standing.in_control} is in control; the learner gets "
        f"{standing.learner_share:.0%} of the time.",
        f"Gain over the rule in {standing.steps:,} step{'s' * (standing.steps != 1)}: "
        f"{standing.gain:z,.6g} "
        f"(95% interval {low:z,.6g} to {high:z,.6g}). The loss allowed so far is "
        f"{standing.allowance:,.6g}.",
    ]
    if standing.wait:
        lines.append(
            f"The learner waits about {standing.wait:,} more step{'s' * (standing.wait != 1)}, "
            "until its next try could be paid for. A larger max_loss shortens the wait."
        )
    return lines
