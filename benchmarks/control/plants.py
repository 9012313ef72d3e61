"""The outside readings of the live problems, and the loop that plays them."""

from itertools import product
from pathlib import Path

import numpy as np

import driftrl

TAXI = "nab/nyc_taxi.csv"
PRICE_PERIOD, LOAD_PERIOD = 24, 288
LOAD_STEPS, DEMAND_STEPS = 8 * 7 * LOAD_PERIOD, 2000


def read_prices(traces: Path) -> np.ndarray:
    return driftrl.read_trace(traces / "energy/elspot_dk2.csv.gz", "SpotPriceEUR").values


def noisy_load(traces: Path, seed: int) -> np.ndarray:
    """Taxi passengers at steps of 5 minutes, in replicas."""
    passengers = driftrl.read_trace(traces / TAXI).values
    smooth = np.interp(np.arange(LOAD_STEPS) / 6, np.arange(len(passengers)), passengers)
    return smooth / 4000 * np.exp(np.random.default_rng(seed).normal(0, 0.05, LOAD_STEPS))


def poisson_demand(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).poisson(5, DEMAND_STEPS)


def play(player, system, state, values: np.ndarray, known: int = 0) -> np.ndarray:
    """The rewards, where `values` are the one outside reading. `known` of them are told ahead."""
    (name,), rewards = system.outside, []
    for index, value in enumerate(values.tolist()):
        reading = {name: value}
        ahead = {name: values[index + 1 : index + 1 + known]} if known else None
        decision = player.decide(state | reading if system.signals else state, ahead=ahead)
        reward, state = system.step(**state, **reading, action=decision.action)
        player.observe(decision.id, reward, state | reading if system.inputs else state)
        rewards.append(reward)
    return np.array(rewards)


def tuned(rewards_with, **grid) -> tuple[dict, np.ndarray]:
    """The settings on the grid that earn the most in hindsight, and what they earn."""
    points = (dict(zip(grid, point, strict=True)) for point in product(*grid.values()))
    tried = ((settings, np.asarray(rewards_with(**settings))) for settings in points)
    return max(tried, key=lambda each: each[1].mean())
