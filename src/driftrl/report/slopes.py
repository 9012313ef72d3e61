"""Growth rates: the least-squares slope of log(mean over seeds) against log(parameter).

A seed's runs are related from one point to the next, so the 95% interval is a jackknife over whole
seeds. It covers sampling noise only, and not how far the curve is from a straight line.
"""

import numpy as np

from driftrl.core.arrays import Floats
from driftrl.evaluation.statistics import Estimate, margin_of
from driftrl.report.sweeps import Line, is_number


def slope_of(line: Line, metric: str) -> Estimate:
    """Over the positive values of the parameter, and the seeds that all of them have."""
    by_seed = {
        float(x): {run.seed: y for run in agent.runs if (y := getattr(run, metric)) is not None}
        for x, agent in line.items()
        if is_number(x) and float(x) > 0
    }
    if len(by_seed) < 2:
        return Estimate(None, None)
    seeds = sorted(set.intersection(*map(set, by_seed.values())))
    samples = np.array([[point[seed] for point in by_seed.values()] for seed in seeds])
    return log_slope(np.array(list(by_seed)), samples)


def log_slope(x: Floats, samples: Floats) -> Estimate:
    """`samples` has a row per seed. A mean that is not positive leaves no slope."""
    count, total = len(samples), samples.sum(axis=0)
    if not count or (total <= 0).any():
        return Estimate(None, None)
    # Totals serve as well as means: a constant factor leaves the slope alone.
    slope = float(np.polyfit(np.log(x), np.log(total), 1)[0])
    others = total - samples
    if (others <= 0).any():
        return Estimate(slope, None)
    without_each = np.polyfit(np.log(x), np.log(others).T, 1)[0]
    return Estimate(slope, float(margin_of(count * slope - (count - 1) * without_each)))
