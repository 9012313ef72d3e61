"""Can `Controller.evaluate` be believed?

    python benchmarks/verdicts.py [LOGS [FIRST_SEED]]

Each log comes from a simulated plant. The true difference is that of the same controller and its
rule, run on that plant through the log's outside readings. Exits with status 1 if the interval
covers it in under 90% of the estimates, or over 5% of the worse controllers are called better.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import driftrl

# How far the step function's constants are from the plant's. None is no step function.
STEPS = {"right": 1.0, "slightly wrong": 0.9, "very wrong": 0.3, "absent": None}


def sell(stock, action, demand, off=1.0):
    left = max(stock - demand, 0)
    return -left - 4 * off * max(demand - stock, 0), {"stock": min(left + action, 12)}


def trade(charge, action, price, off=1.0):
    paid = price / 0.95 if action > 0 else price * 0.95
    return -action * paid - 12 * off * abs(action), {"charge": charge + action}


def heat(room, action, outdoors, off=1.0):
    after = min(max(room + 0.1 * off * (outdoors - room) + 1.2 * action, 10), 28)
    return -action - 0.3 * (room - 20) ** 2, {"room": after}


def serve(wear, action, load, off=1.0):
    if action == "repair":
        return -6.0, {"wear": 0}
    earned, worse = load * (1 - 0.2 * wear), min(wear + 1, 4)
    return [(0.3 * off, earned, {"wear": worse}), (1 - 0.3 * off, earned, {"wear": wear})]


def daily(random, count, mean, swing, noise):
    return mean + swing * np.sin(np.arange(count) * np.pi / 12) + random.normal(0, noise, count)


class Problem(NamedTuple):
    parts: dict[str, Any]
    step: Callable[..., Any]
    start: dict[str, Any]
    outside: Callable[..., Any]
    good_rule: Callable[..., Any]
    bad_rule: Callable[..., Any]


PROBLEMS = {
    "shop": Problem(
        {"state": {"stock": range(13)}, "actions": range(7), "inputs": ["demand"]},
        sell,
        {"stock": 5},
        lambda random, count: random.poisson(3, count),
        lambda stock: max(0, min(3, 8 - stock)),
        lambda stock: max(0, min(6, 12 - stock)),
    ),
    "battery": Problem(
        {
            "state": {"charge": range(5)},
            "actions": [-1, 0, 1],
            "signals": ["price"],
            "allowed": lambda charge, action: 0 <= charge + action <= 4,
        },
        trade,
        {"charge": 0},
        partial(daily, mean=60, swing=25, noise=6),
        lambda charge, price: int(price < 38 and charge < 4) - int(price > 80 and charge > 0),
        lambda charge, price: int(price < 58 and charge < 4) - int(price > 62 and charge > 0),
    ),
    "heating": Problem(
        {"state": {"room": range(10, 29)}, "actions": [0, 1, 2], "signals": ["outdoors"]},
        heat,
        {"room": 19},
        partial(daily, mean=8, swing=4, noise=1),
        lambda room: 2 if room < 18.7 else int(room < 20.3),
        lambda room: 2 * (room < 22),
    ),
    "machine": Problem(
        {"state": {"wear": range(5)}, "actions": ["run", "repair"], "inputs": ["load"]},
        serve,
        {"wear": 0},
        partial(daily, mean=5, swing=1, noise=1),
        lambda wear: "repair" if wear >= 2 else "run",
        lambda wear: "repair" if wear >= 4 else "run",
    ),
}


def run(problem, values, seed, choose, told=lambda reward, readings: None):
    """The plant's log, when `choose` gets the state and the signal, and the time."""
    random, state, rows = np.random.default_rng(seed), problem.start, []
    is_signal = "signals" in problem.parts
    (name,) = problem.parts["signals" if is_signal else "inputs"]
    for hour, value in enumerate(values.tolist()):
        action = choose(state | ({name: value} if is_signal else {}), 3600.0 * hour)
        result, draw = problem.step(**state, action=action, **{name: value}), random.random()
        if isinstance(result, list):
            result = result[draw >= result[0][0]][1:]
        rows.append({"time": 3600 * hour, **state, name: value, "action": action})
        rows[-1]["reward"], state = result
        told(result[0], state | ({} if is_signal else {name: value}))
    return pd.DataFrame(rows)


def trial(seed, lengths=(300, 800, 2000)):
    random = np.random.default_rng(seed)
    name, step = list(PROBLEMS)[seed % 4], list(STEPS)[seed // 4 % 4]
    problem, off = PROBLEMS[name], STEPS[step]
    rule = problem.good_rule if random.random() < 0.5 else problem.bad_rule
    values, exploring = problem.outside(random, random.choice(lengths)), random.choice([0, 0.3])
    system = driftrl.System(**problem.parts, step=off and partial(problem.step, off=off))
    # A loose guard lets a misled controller do clearly worse.
    controller = driftrl.Controller(system, rule, max_loss=random.choice([0.02, 0.5]), seed=seed)
    allowed = problem.parts.get("allowed", lambda charge, action: True)

    def ruled(readings, _):
        return rule(*list(readings.values())[: rule.__code__.co_argcount])

    def logged(readings, time):
        options = [each for each in system.actions if allowed(readings.get("charge"), each)]
        is_probe = random.random() < exploring
        return options[random.integers(len(options))] if is_probe else ruled(readings, time)

    verdict = controller.evaluate(run(problem, values, (seed, 0), logged), time="time")
    ids = []

    def decided(readings, time):
        decision = controller.decide(readings, time=time)
        ids.append(decision.id)
        return decision.action

    ours = run(problem, values, (seed, 1), decided, lambda *x: controller.observe(ids.pop(), *x))
    truth = (ours["reward"] - run(problem, values, (seed, 1), ruled)["reward"]).mean()
    low, high = verdict.interval
    return {
        "system": name,
        "step": step,
        "rows": len(values),
        "exploring": exploring,
        "truth": truth,
        "difference": verdict.difference,
        "margin": (high - low) / 2,
        "estimated": np.isfinite(low),
        "covered": np.isfinite(low) and low - 1e-9 <= truth <= high + 1e-9,
        "decided": verdict.answer != "cannot tell",
        "worse": truth < 0,
        "wrongly better": truth < 0 and verdict.answer == "better",
    }


def main(count: int = 200, first_seed: int = 0) -> int:
    trials = pd.DataFrame(trial(seed) for seed in range(first_seed, first_seed + count))
    counts = trials.assign(logs=1).groupby("step", sort=False)
    counts = counts[["logs", "estimated", "covered", "decided", "worse", "wrongly better"]].sum()
    total = counts.loc["all"] = counts.sum()
    coverage = total["covered"] / total["estimated"]
    misled = total["wrongly better"] / max(1, total["worse"])
    print(counts.to_string())
    print(f"The interval covers the truth in {coverage:.1%} of the estimates (at least 90%),")
    print(f"and in {trials[trials['decided']]['covered'].mean():.1%} of those that are decided.")
    print(f"{misled:.1%} of the worse controllers are called better (at most 5%).")
    return int(coverage < 0.9 or misled > 0.05)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
