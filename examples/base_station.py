"""A base station that puts carriers to sleep. It starts from a rule, and learns the traffic."""

import numpy as np

import driftrl

DAY, DAYS = 96, 21  # a decision every quarter of an hour
CARRIERS, PER_CARRIER, MOST_BACKLOG = 4, 25, 40


def step(awake, backlog, action, traffic):
    """`action` carriers are powered. One that has just been woken carries nothing yet."""
    waiting = max(0.0, backlog + traffic - PER_CARRIER * min(awake, action))
    dropped = max(0.0, waiting - MOST_BACKLOG)
    cost = action + 0.1 * waiting + 0.5 * dropped
    return -cost, {"awake": action, "backlog": waiting - dropped}


def rule(backlog, traffic=100):
    """Carriers for the last traffic and the backlog, with one to spare."""
    return min(CARRIERS, int((traffic + backlog) // PER_CARRIER) + 2)


carriers = range(1, CARRIERS + 1)
station = driftrl.System(
    state={"awake": carriers, "backlog": range(0, MOST_BACKLOG + 1, 5)},
    actions=carriers,
    inputs=["traffic"],
    step=step,
)

# Made-up traffic in Mbit/s: a daily cycle that grows by a third, with noise.
days = np.arange(DAY * DAYS) / DAY
usual = (35 - 28 * np.cos(2 * np.pi * days)) * (1 + days / DAYS / 3)
measured = usual * np.random.default_rng(0).lognormal(0, 0.1, len(days))

controller = driftrl.Controller(station, rule=rule, period=DAY)
state = ruled = {"awake": CARRIERS, "backlog": 0.0}
cost, rule_cost, latest = 0.0, 0.0, {}
for traffic in measured.tolist():
    decision = controller.decide(state)
    reward, state = step(**state, action=decision.action, traffic=traffic)
    controller.observe(decision.id, reward, state | {"traffic": traffic})
    cost -= reward

    # For comparison, a second station that keeps to the rule.
    reward, ruled = step(**ruled, action=rule(ruled["backlog"], **latest), traffic=traffic)
    rule_cost, latest = rule_cost - reward, {"traffic": traffic}

print(controller.status())
print(f"Cost a day: {cost / DAYS:.2f} with the controller, {rule_cost / DAYS:.2f} with the rule")
