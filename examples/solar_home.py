"""A home with solar panels and a battery, on hourly prices that are published a day ahead."""

from datetime import datetime, timedelta

import numpy as np

import driftrl

DAYS, CAPACITY, EFFICIENCY, GRID_FEE = 21, 8, 0.95, 0.05
FIRST_HOUR, PUBLISHED_AT = datetime(2024, 4, 1), 13


def step(charge, action, price, solar, use):
    """`action` kWh go into the battery. What the home buys costs a fee on top of the price."""
    stored = action / EFFICIENCY if action > 0 else action * EFFICIENCY
    bought = use - solar + stored
    return -bought * price - GRID_FEE * max(bought, 0), {"charge": charge + action}


def rule(charge, solar=0, use=0):
    """Store the last hour's surplus, or cover its shortfall."""
    return max(-2, -charge, min(round(solar - use), 2, CAPACITY - charge))


home = driftrl.System(
    state={"charge": range(CAPACITY + 1)},
    actions=range(-2, 3),
    signals=["price"],  # known when the hour starts
    inputs=["solar", "use"],  # known when it has ended
    step=step,
    allowed=lambda charge, action: 0 <= charge + action <= CAPACITY,
)

# Made-up readings, in kWh and euros. Prices peak in the morning and in the evening.
random, hour = np.random.default_rng(0), np.arange(24 * (DAYS + 1)) % 24
clearness = np.repeat(random.uniform(0.3, 1, DAYS + 1), 24)
solar = 3 * clearness * np.maximum(0, np.sin(np.pi * (hour - 6) / 13)) * (hour > 6)
use = (0.5 + 1.2 * np.exp(-(((hour - 19) / 2) ** 2))) * random.lognormal(0, 0.2, len(hour))
prices = 0.2 + 0.1 * np.cos(np.pi * (hour - 7) / 6) + random.normal(0, 0.03, len(hour))

controller = driftrl.Controller(home, rule=rule, period=timedelta(days=1))
state = ruled = {"charge": 0}
bill, rule_bill, latest = 0.0, 0.0, {}
for now in range(24 * DAYS):
    published = now - hour[now] + (48 if hour[now] >= PUBLISHED_AT else 24)
    decision = controller.decide(
        state | {"price": prices[now]},
        time=FIRST_HOUR + timedelta(hours=now),
        ahead={"price": prices[now + 1 : published]},
    )
    metered = {"solar": solar[now], "use": use[now]}
    reward, state = step(**state, action=decision.action, price=prices[now], **metered)
    controller.observe(decision.id, reward, state | metered)
    bill -= reward

    # For comparison, a second home that keeps to the rule.
    reward, ruled = step(**ruled, action=rule(**ruled, **latest), price=prices[now], **metered)
    rule_bill, latest = rule_bill - reward, metered

print(controller.status())
print(f"Cost a day: {bill / DAYS:.2f} with the controller, {rule_bill / DAYS:.2f} with the rule")
