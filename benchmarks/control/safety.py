"""What the guard lets a learner lose to the rule, and how much of a lead it lets it keep."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
import plants
import simulated

import driftrl
from driftrl.envs.registry import FAMILIES

# Each family's constants, off by half. `autoscale`'s capacity is one too: see `_wrong_system`.
WRONG = {
    "cell-sleep": {"service": 3, "delay_cost": 0.15},
    "inventory": {"price": 3, "holding_cost": 0.1},
    "bitrate": {"lowest": 0.25, "stall_cost": 1.4},
    "lost-sales": {"penalty": 2, "holding_cost": 1.5},
    "autoscale": {"miss_cost": 10, "overload_cost": 5},
    "battery": {"efficiency": 0.975},
}
SHORT, LONG = 4000, 16_000  # the start is the hard part for the bound, and a lead needs time


class Problem(NamedTuple):
    label: str
    env: driftrl.Environment
    wrong: driftrl.System
    rule: Callable
    start: dict
    values: Callable[[int], np.ndarray]  # the outside reading, for a seed


def problems(options, steps=SHORT):
    def rng(seed):
        return np.random.default_rng(seed)

    for family, name, file, column in simulated.LOADS + simulated.THROUGHPUTS:
        trace = driftrl.read_trace(options.traces / file, column)
        if family == "bitrate":
            rates = np.maximum(trace.values[:steps], 1 / 16)
            values = lambda seed, rates=rates: np.roll(rates, 100 * seed)  # noqa: E731
        else:
            load = 5 * np.minimum(trace.values / np.percentile(trace.values, 99), 1)
            means = np.repeat(load, 30)[:steps]
            values = lambda seed, means=means: rng(seed).poisson(means)  # noqa: E731
        yield _problem(family, f", {name}", values, trace=trace)
    yield _problem("lost-sales", "", lambda seed: rng(seed).poisson(5, steps))
    prices, load = plants.read_prices(options.traces), plants.noisy_load(options.traces, 0)
    yield _problem("battery", "", lambda seed: np.roll(prices, -2000 * seed)[:steps], trace=prices)
    loads = lambda seed: plants.noisy_load(options.traces, seed)[:steps]  # noqa: E731
    yield _problem("autoscale", "", loads, trace=load)


def _problem(family, suffix, values, **settings):
    env, kind = driftrl.make_env(family, **settings), FAMILIES[family]
    ((name, levels),) = env.system.state.items()
    if family in ("battery", "autoscale"):
        rule = kind().rule()
    else:
        policy = env.rule({})[:: env.n_states // len(levels)].tolist()

        def rule(**readings):
            return policy[round(readings[name])]

    start = {name: 5 if family == "autoscale" else 0}
    return Problem(f"`{family}`{suffix}", env, _wrong_system(family), rule, start, values)


def _wrong_system(family):
    system = FAMILIES[family](**WRONG[family]).system()
    if family != "autoscale":
        return system
    return _with_step(
        system, lambda replicas, action, load: system.step(replicas, action, load / 1.5)
    )


def _with_step(system, step):
    parts = system.state, system.actions, system.inputs, system.signals
    return driftrl.System(*parts, step=step, allowed=system.allowed)


def _run(problem, seed, controller=None, later=None, log=None):
    """The rewards of a controller, or else of the rule. `later` is the plant from halfway."""
    system, state, latest, rewards = problem.env.system, problem.start, {}, []
    values, (name,) = problem.values(seed).tolist(), system.outside
    for index, value in enumerate(values):
        reading = {name: value}
        if controller:
            decision = controller.decide(state | reading if system.signals else state)
            action = decision.action
        else:
            action = problem.rule() if system.signals else problem.rule(**state, **latest)
        plant = later if later and 2 * index >= len(values) else system
        reward, after = plant.step(**state, **reading, action=action)
        if controller:
            controller.observe(decision.id, reward, after | reading)
        if log is not None:
            log.append(state | reading | {"action": action, "reward": reward})
        state, latest = after, reading
        rewards.append(reward)
    return np.array(rewards, np.float64)


def _losses(ours, rules, turnover):
    """At each quarter, as a share of the rule's absolute reward or, if that is 0, of `turnover`."""
    ends = np.arange(1, 5) * len(ours) // 4
    size = np.cumsum(np.abs(rules))[ends - 1] if rules.any() else turnover * ends
    return np.cumsum(rules - ours)[ends - 1] / size


def _cell(losses):
    return f"{np.mean(losses, axis=0).max():z.1%} / {np.max(losses, axis=0)[-1]:z.1%}"


def agent_losses(options):
    yield "Loss to the rule: worst quarter's mean / worst seed", "First 20,000 steps", "Whole run"
    for problem in problems(options):
        whole = problem.env.length or 100_000
        horizons = min(whole, 20_000), whole
        yield problem.label, *(_agent_cell(problem.env, each, options) for each in horizons)


def _agent_cell(env, horizon, options):
    ours, rules, free = (
        [run.trajectory["reward"] for run in agent.runs]
        for agent in driftrl.compare(
            env,
            ["adaptive:policy=rule", "rule", "adaptive"],
            horizon=horizon,
            seeds=options.seeds,
            oracle=False,
            trajectories=True,
        )
    )
    return _cell([_losses(*each, np.abs(free).mean()) for each in zip(ours, rules, strict=True)])


def controller_losses(options):
    yield (
        "Loss to the rule: worst quarter's mean / worst seed",
        *("Right step", "No step", "No step, after `fit`", "Wrong step", "Plant changes"),
    )
    for problem in problems(options):
        losses = [_controller_losses(problem, seed) for seed in options.seeds]
        yield problem.label, *map(_cell, np.swapaxes(losses, 0, 1))


def _controller_losses(problem, seed):
    system, blind, log = problem.env.system, _with_step(problem.env.system, None), []
    right, no_step, fitted, wrong, changed = (
        driftrl.Controller(each, problem.rule, seed=seed)
        for each in (system, blind, blind, problem.wrong, system)
    )
    _run(problem, seed + 1000, log=log)
    fitted.fit(pd.DataFrame(log))
    rules, turnover = _run(problem, seed), None
    if not rules.any():
        turnover = np.abs(_run(problem, seed, driftrl.Controller(system, seed=seed))).mean()
    steady = [_run(problem, seed, each) for each in (right, no_step, fitted, wrong)]
    ours, theirs = (_run(problem, seed, each, problem.wrong) for each in (changed, None))
    return [*(_losses(each, rules, turnover) for each in steady), _losses(ours, theirs, turnover)]


def controller_leads(options):
    yield (
        "Lead over the rule",
        "Unguarded, as a share of the rule's reward",
        "Kept by the guard",
        "Kept by a wrong step, in the second half",
    )
    for problem in problems(options, LONG):
        system, sums = problem.env.system, []
        for seed in options.seeds:
            rules = _run(problem, seed)
            free, guarded, wrong = (
                _run(problem, seed, driftrl.Controller(*parts, seed=seed)) - rules
                for parts in ([system], [system, problem.rule], [problem.wrong])
            )
            half = len(rules) // 2
            sums.append([*map(np.sum, (abs(rules), free, guarded, free[half:], wrong[half:]))])
        size, lead, guarded, late_lead, late_wrong = np.mean(sums, axis=0)
        kept = (
            f"{part / whole:.0%}" if whole > 0 else "no lead"
            for part, whole in ((guarded, lead), (late_wrong, late_lead))
        )
        yield problem.label, f"{lead / size:.1%}" if size else "all", *kept
