"""Many states, and long runs.

This script imports no driftrl, because a child's peak memory starts from its parent's.
"""

import sys

from timing import Verdicts, command

verdicts = Verdicts()
ONE_RUN = "--agent adaptive --seeds 1"
command(f"compare {ONE_RUN} --horizon 10")

small, large = (
    command(
        f"compare switching:n_states={size},n_actions=10,successors=5 "
        f"{ONE_RUN} --horizon 1e6 --no-oracle --json"
    )
    for size in (100, 10_000)
)
costs = [1e6 / each.json["agents"][0]["steps_per_second"] for each in (small, large)]
print(f"adaptive, µs a step: {costs[0]:.2f} at 100 states, {costs[1]:.2f} at 10,000")
verdicts.at_most("their ratio", costs[1] / costs[0], 10)
verdicts.at_most("peak memory at 10,000 states, MB", large.peak_megabytes, 1000)

short, long = (
    command(f"compare drift {ONE_RUN} --horizon {steps}").peak_megabytes for steps in ("1e7", "1e8")
)
print(f"peak memory on drift, with the oracle: {short:.0f} MB for 10⁷ steps, {long:.0f} MB for 10⁸")
verdicts.at_most("their ratio", long / short, 1.2)
sys.exit(verdicts.missed)
