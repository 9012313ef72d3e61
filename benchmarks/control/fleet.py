"""Many shops under one controller, and outcomes that come late."""

from collections import deque
from functools import cache

import numpy as np

import driftrl

FLEET, DELAY = 50, 100


def _shop():
    env = driftrl.make_env("lost-sales")
    return env.system, env.rule({}), driftrl.solve(env.path(1).model(0))


def _demands(units, rounds, seed):
    return np.random.default_rng(seed).poisson(5, (rounds, units))


def _play(controller, step, units, rounds, seed, delay=0):
    """The stock, action and reward of each round and unit, as three arrays."""
    states, waiting, played = [{"stock": 10}] * units, deque(), []
    for row in _demands(units, rounds, seed).tolist():
        requests = [{"readings": state, "unit": unit} for unit, state in enumerate(states)]
        for unit, decision in enumerate(controller.decide_many(requests)):
            reward, after = step(states[unit]["stock"], decision.action, row[unit])
            waiting.append((decision.id, reward, after | {"demand": row[unit]}))
            played.append((states[unit]["stock"], decision.action, reward))
            states[unit] = after
        while len(waiting) > delay:
            controller.observe(*waiting.popleft())
    return np.reshape(played, (rounds, units, 3)).transpose(2, 0, 1)


def _shortfalls(best, stock, action):
    """What each decision gives up against the optimal one, which has none of the demand's noise."""
    values = best.action_values[stock.astype(int)]
    return values.max(axis=2) - np.take_along_axis(values, action.astype(int)[..., None], 2)[..., 0]


def rounds_to_learn(options):
    """Learned means that a round's decisions give up under 5% of the optimal cost from then on."""
    system, _, best = _shop()
    blind = driftrl.System(system.state, system.actions, system.inputs)
    yield "Rounds to come within 5% of the optimal cost", "One unit", f"{FLEET} units", "Ratio"
    for label, told in ("With the step function", system), ("With none", blind):
        found = []
        for units, rounds in (1, 1500), (FLEET, 40):
            runs = [
                _play(driftrl.Controller(told, seed=seed), system.step, units, rounds, seed)
                for seed in options.seeds
            ]
            curve = np.mean([_shortfalls(best, *each[:2]) for each in runs], axis=(0, 2))
            # Each round is averaged with those up to twice as late.
            smooth = np.array([curve[at : 2 * at + 1].mean() for at in range(rounds // 2)])
            found.append(1 + np.flatnonzero(smooth > -0.05 * best.gain[0]).max(initial=0))
        yield label, *map(str, found), f"{found[0] / found[1]:.1f}"


def late_rewards(options):
    yield "Guarded lead over the rule", "Prompt", "Late", "Share of lead lost"
    for label, units, rounds, delay in (
        (f"{FLEET} units, {DELAY} decisions late", FLEET, 1000, DELAY),
        (f"{FLEET} units, {DELAY} rounds late", FLEET, 1000, DELAY * FLEET),
        (f"One unit, {DELAY} decisions late", 1, 10_000, DELAY),
    ):
        prompt, late = (_lead(units, rounds, each, options.seeds) for each in (0, delay))
        lost = f"{1 - late / prompt:.0%}"
        yield f"{label}, over {rounds:,} rounds", f"{prompt:.4f}", f"{late:.4f}", lost


@cache
def _lead(units, rounds, delay, seeds):
    system, policy, _ = _shop()

    def rule(stock):
        return int(policy[stock])

    leads = []
    for seed in seeds:
        controller = driftrl.Controller(system, rule, seed=seed)
        ours, stock = _play(controller, system.step, units, rounds, seed, delay)[2], 10
        for earned, demand in zip(ours, _demands(units, rounds, seed), strict=True):
            left = np.maximum(stock - demand, 0)
            leads.append(np.mean(earned + left + 4 * np.maximum(demand - stock, 0)))
            stock = np.minimum(left + policy[stock], 20)
    return np.mean(leads)
