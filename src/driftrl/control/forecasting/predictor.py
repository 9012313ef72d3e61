"""The model that all units share: a direct forecast for each of a ladder of leads.

No forecast feeds on another, so none can run away. Leads between the fitted ones are interpolated.
A step takes three moves for each driver: `foresee_driver`, `settle` and, once all have, `absorb`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from driftrl.control.constants import PATHS, ROUNDING
from driftrl.control.forecasting.analogues import Analogues
from driftrl.control.forecasting.errors import LEAST_SIZE, POINTS, Errors
from driftrl.control.forecasting.features import N_BANDS, fill_features, lasting_features
from driftrl.control.forecasting.form import (
    MOST_PULL,
    Cycle,
    first_errors,
    from_model,
    held,
    level_of,
    to_model,
)
from driftrl.control.forecasting.period import EVIDENCE
from driftrl.control.forecasting.pooling import Pool, origin_of
from driftrl.control.forecasting.regression import Regression
from driftrl.control.forecasting.tracks import (
    AMOUNT,
    AVERAGE,
    DAYS,
    FACTOR,
    N_PROFILES,
    N_SERIES,
    N_SPANS,
    PASSING,
    PRESENT,
    SCALED,
    SPANS,
    Tracks,
    between_spans,
    move_means,
)
from driftrl.control.forecasting.trust import Trust
from driftrl.core.arrays import Bools, Floats, Records, records
from driftrl.jit.compile import compiled, compiled_apart, part

# Rough times last about this many steps.
ROUGH_SPAN = SPANS[2]


class Scratch(NamedTuple):
    """What one thread needs while it works."""

    step: Records  # by driver
    summaries: Records  # this and the next are a unit's, to be moved on through the future
    means: Floats
    features: Floats
    law: Floats  # [(chance, value), points]


@part
class Predictor(NamedTuple):
    scales: Records
    about: Records
    tallies: Records  # by driver
    leads: Records  # [drivers, spans]
    lasting: Bools  # by feature
    regression: Regression
    errors: Errors
    analogues: Analogues
    trust: Trust
    pool: Pool
    recent_errors: Floats  # [drivers, PATHS], whose ranks show how errors go together

    @staticmethod
    def new(scales: Records, cycle: Cycle, n_seen: int) -> "Predictor":
        """`n_seen` drivers are seen before acting."""
        count, is_pooled = len(scales), cycle.units > 1 or cycle.has_years
        whole = "slots", "units", "has_years", "is_pooled", "seen", "rows"
        about = records(1, pace=float, period=float, **dict.fromkeys(whole, np.int64))
        about[0] = *cycle, is_pooled, n_seen, 0
        sums = "count", "level", "level_power", "change_power", "agreement", "distance"
        by_lead = dict.fromkeys(("total", "rows", "width", "response"), float)
        leads = records(count * N_SPANS, **by_lead).reshape(count, N_SPANS)
        lasting = lasting_features(count, n_seen, is_pooled, cycle.slots > 0)
        regression = Regression.new(count, N_SPANS, len(lasting))
        leads["width"], regression.weights[:, :, :N_BANDS] = 1.0, 0.5
        return Predictor(
            scales,
            about,
            records(count, **dict.fromkeys((*sums, "rows", "unsolved", "likelihood"), float)),
            leads,
            lasting,
            regression,
            Errors.new(first_errors(scales)),
            Analogues.new(count),
            Trust.new(count),
            Pool.new(count, n_seen, cycle),
            # Any pairing will do at first, but equal values would pair every driver's extremes.
            np.random.default_rng(0).standard_normal((count, PATHS)),
        )

    def slots_before(self, wall: float) -> int:
        """Half a step keeps a time on a slot's edge from straddling it."""
        about = self.about[0]
        return math.floor((wall + 0.5 * about["pace"]) / about["period"] * about["slots"])

    def slot_at(self, wall: float) -> int:
        """The slot of the week."""
        return self.slots_before(wall) % (DAYS * self.about[0]["slots"])

    def reverted(self, driver: int, forecast: float) -> float:
        """The forecast that typically follows this one."""
        sums = self.tallies[driver]
        count = sums["count"] + ROUNDING
        mean = sums["level"] / count
        variance = max(0.0, sums["level_power"] / count - mean**2)
        persistence = 1 - sums["change_power"] / count / (2 * variance + ROUNDING)
        return mean + max(0.0, persistence) * (forecast - mean)

    def gain(self, driver: int) -> float:
        """How much of an error stays in the next several forecasts."""
        return (self.leads[driver, 1]["response"] + self.leads[driver, 2]["response"]) / 2

    def swell(self, driver: int, roughness: float) -> float:
        """The factor on the size, as far as recent errors have proved to foretell the next."""
        sums = self.tallies[driver]
        slope = min(1 - 1 / ROUGH_SPAN, max(0.0, sums["agreement"] / (sums["distance"] + 2)))
        return 1 + slope * roughness

    def width(self, driver: int, lead: float) -> float:
        (near, further), leads = between_spans(lead), self.leads[driver]
        return leads[near]["width"] * (leads[near + 1]["width"] / leads[near]["width"]) ** further


def new_scratch(model: Predictor) -> Scratch:
    count, parts = len(model.scales), ("base", "belief", "cycle", "year")
    fields = dict.fromkeys(("forecast", "value", "told", "size", "share", "swell", *parts), float)
    step = records(
        count, is_idle=np.bool_, series=(float, N_SERIES), coming=(float, N_PROFILES), **fields
    )
    summaries, means, _ = Tracks.new(1, count, Cycle())
    features = np.zeros(len(model.lasting))
    return Scratch(step, summaries[0], means[0], features, np.zeros((2, POINTS)))


@compiled_apart
def foresee_driver(
    model: Predictor,
    tracks: Tracks,
    unit: int,
    summary: Any,
    means: Floats,
    driver: int,
    wall: float,
    scratch: Scratch,
) -> None:
    """Fill the driver's entry of the step. Those of the drivers before it are settled already."""
    about, entry, scale = model.about[0], scratch.step[driver], model.scales[driver]
    series, features = entry["series"], scratch.features
    entry["belief"], series[FACTOR] = 0.0, 1.0
    if about["slots"]:
        entry["belief"] = tracks.read(unit, driver, model.slot_at(wall), series, entry["coming"])
        if not entry["belief"]:
            series[AVERAGE] = means[PRESENT, driver, SCALED, 0]
        move_means(means[PASSING, driver], series, summary["seen"] + 1)
    if about["is_pooled"]:
        _fill_factors(model, driver, wall, scratch.step)
    near, further = between_spans(1 + summary["age"])
    forecast = entry["base"] = fill_features(
        model, means, PRESENT, summary["seen"], driver, scratch.step, features
    )
    for span, share in ((near, 1 - further), (near + 1, further)):
        forecast += share * model.regression.predict(driver, span, features) if share else 0.0
    forecast, entry["share"] = held(scale, forecast, means[PRESENT, driver, SCALED, 0]), 1.0
    entry["is_idle"] = _is_idle(scale, entry)
    if not np.isnan(entry["told"]):
        forecast = model.trust.blend(driver, forecast, to_model(scale, entry["told"]))
        entry["share"] = model.trust.share_left(driver)
    entry["forecast"], entry["swell"] = forecast, model.swell(driver, summary["roughness"])
    entry["size"] = entry["share"] * model.errors.size(driver, level_of(scale, forecast))


@compiled
def _is_idle(scale: Any, entry: Any) -> bool:
    """Whether this place in the cycle has kept to the floor for longer than chance explains, as the
    sun does at night. Errors by level alone would give the night some of the dawn's."""
    visits = entry["belief"] / (1 - entry["belief"])
    is_floored = entry["series"][AVERAGE] < scale["scaled_floor"] + LEAST_SIZE
    return is_floored and np.isnan(entry["told"]) and -visits * np.log(scale["floored"]) > EVIDENCE


@compiled
def settle(model: Predictor, driver: int, entry: Any) -> None:
    """Put the step's value on the scale, or its forecast if there is none.

    An outlier is held near what was expected. That includes the long-run mean, or a wild forecast
    would drag real values along and feed itself.
    """
    scale, value = model.scales[driver], entry["forecast"]
    if not np.isnan(entry["value"]):
        reach = MOST_PULL * max(1.0, entry["size"])
        least, most = min(value, entry["base"]) - reach, max(value, entry["base"]) + reach
        value = min(most, max(least, to_model(scale, entry["value"])))
    entry["series"][SCALED] = value
    if model.about[0]["is_pooled"]:
        entry["series"][AMOUNT] = max(0.0, from_model(scale, value) - origin_of(scale))
    if not entry["belief"]:
        entry["series"][AVERAGE] = value


@compiled
def absorb(summary: Any, means: Floats, entry: Any) -> None:
    """The age is of the last value. One that is told makes it younger, as far as it is trusted."""
    is_known = not np.isnan(entry["value"])
    summary["age"] = 0.0 if is_known else (1 + summary["age"]) * min(1.0, entry["share"]) ** 2
    if is_known or not np.isnan(entry["told"]):
        summary["seen"] += 1
        move_means(means, entry["series"], summary["seen"])
    if not is_known:
        summary["roughness"] *= 1 - 1 / ROUGH_SPAN


@compiled
def _fill_factors(model: Predictor, driver: int, wall: float, step: Records) -> None:
    about, pool, entry = model.about[0], model.pool, step[driver]
    entry["cycle"] = pool.cycle_factor(driver, model.slots_before(wall)) if pool.slots() else 1.0
    entry["year"] = pool.year_factor(driver, wall) if about["has_years"] else 1.0
    effects = pool.effect_factor(driver, step) if driver >= about["seen"] else 1.0
    entry["series"][FACTOR] = entry["cycle"] * entry["year"] * effects
