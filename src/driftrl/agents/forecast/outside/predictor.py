"""The forecaster that all units share.

What is left of a reading, once its average cycle is taken out, is regressed on its own running
means, on the cycle as it last was and as it is on this day of the week, and on the other readings.
Later leads come from feeding each forecast back as if it had happened. Within a step the signals
come first, so an input's forecast uses that step's signals.
"""

import math
from typing import NamedTuple

import numpy as np

from driftrl.agents.forecast.outside.analogues import Analogues
from driftrl.agents.forecast.outside.errors import Z_VALUES, Errors
from driftrl.agents.forecast.outside.form import (
    Cycle,
    from_model,
    level_of,
    to_model,
)
from driftrl.agents.forecast.outside.regression import Regression
from driftrl.agents.forecast.outside.track import (
    AVERAGE,
    N_PROFILES,
    PROFILE_MEAN_RATES,
    RATES,
    WEEK,
    Track,
    new_summaries,
)
from driftrl.agents.forecast.outside.trust import Trust
from driftrl.core.arrays import Floats, Records, records
from driftrl.jit.compile import compiled, compiled_apart, part

# Before any row, the forecast is halfway between the recent values and the long-run level.
_MEANS_PRIOR = (0.2, 0.1, 0.1, 0.1, 0.0, 0.0)
# The precision of a weight before any row: for each of a reading's own features, then the rest.
_MEANS_RIDGES = (10.0, 10.0, 10.0, 10.0, 30.0, 30.0, 300.0, 10.0, 300.0)
_RIDGE, _PROFILE_RIDGE = 10.0, 60.0
# Places among the running means. Swings are measured from the one that spans 30 steps.
_NEAR, _SWING, _LEVEL, _BEFORE_LAST = 3, 4, len(RATES) - 1, len(RATES)
_FIRST_AMPLITUDE, _AMPLITUDE_DOUBT = 0.5, 8.0
VOLATILITY_RATE = 0.12
# A value further than this from its forecast, in spreads, moves the running means no further.
_MOST_PULL = 12.0
_MOST_GAP_STEPS = 64
PAIRINGS = 32


def new_forecasts(leads: int, n_readings: int) -> Records:
    """`is_own` marks a forecast that rests neither on `ahead` nor on inputs that are late."""
    forecasts = records(leads * n_readings, mean=float, size=float, swell=float, is_own=np.bool_)
    forecasts["is_own"], forecasts["swell"] = True, 1.0
    return forecasts.reshape(leads, n_readings)


@part
class Predictor(NamedTuple):
    scales: Records
    about: Records
    tallies: Records
    regression: Regression
    errors: Errors
    analogues: Analogues
    trust: Trust
    recent_errors: Floats  # [readings, PAIRINGS], whose ranks show how errors go together
    features: Floats  # this and the rest are scratch
    chances: Floats
    usual: Floats
    rolled: Records
    step: Records

    @staticmethod
    def new(scales: Records, cycle: Cycle, n_signals: int) -> "Predictor":
        count = len(scales)
        seasonal = N_PROFILES * (2 + len(PROFILE_MEAN_RATES)) if cycle.slots else 0
        prior = np.array(
            [*_MEANS_PRIOR, *[0.0] * (3 + bool(seasonal) + seasonal + 2 * max(0, count - 1))]
        )
        ridge = np.full(len(prior), _RIDGE)
        ridge[: len(_MEANS_RIDGES)] = _MEANS_RIDGES
        ridge[len(_MEANS_RIDGES) :][:seasonal] = _PROFILE_RIDGE
        whole = dict.fromkeys(("slots", "signals", "rows"), np.int64)
        about = records(1, pace=float, period=float, **whole)
        about[0] = *cycle, n_signals, 0
        sums = (
            "likelihood",
            "count",
            "level",
            "level_power",
            "change_power",
            "pull",
            "push",
            "swing",
            "swing_power",
        )
        # Any pairing will do at first, but equal values would pair every reading's extremes.
        recent_errors = np.random.default_rng(0).standard_normal((count, PAIRINGS))
        return Predictor(
            scales,
            about,
            records(count, **dict.fromkeys(sums, float)),
            Regression.new(count, prior, ridge),
            Errors.new(count),
            Analogues.new(count),
            Trust.new(count),
            recent_errors,
            np.zeros((count, len(prior))),
            np.zeros(len(Z_VALUES)),
            np.zeros((count, 2, N_PROFILES)),
            new_summaries(count),
            records(
                count,
                **dict.fromkeys(
                    ("forecast", "value", "told", "size", "swell", "base", "swing", "swing_from"),
                    float,
                ),
                has_cycle=np.bool_,
            ),
        )

    def look_ahead(self, track: Track, now: int, ahead: Floats, path: Records, leads: int) -> None:
        """Fill `path` [lead, reading] from step `now` on. `ahead` is laid out in the same way."""
        marks, rolled = track.marks[0], self.rolled
        for reading in range(len(rolled)):
            rolled[reading] = track.summaries[reading]
        clock = marks["clock"]
        for step in range(marks["settled"], now + leads):
            place, lead = step % len(track.rows), step - now
            if lead <= 0:
                bridge(self, track, rolled, clock, track.clocks[place])
            clock = track.clocks[place] if lead <= 0 else clock + self.about[0]["pace"]
            for reading in range(len(rolled)):
                entry, row = self.step[reading], track.rows[place, reading]
                entry["value"] = row["value"] if lead <= 0 else np.nan
                later = ahead[lead, reading] if 0 < lead < len(ahead) else np.nan
                entry["told"] = row["told"] if lead <= 0 else later
            take_step(self, track, rolled, clock)
            if lead >= 0:
                self.state_forecast(track, now, lead, path[lead])

    def state_forecast(self, track: Track, now: int, lead: int, stated: Records) -> None:
        lag = now - max(track.marks[0]["newest"], track.marks[0]["settled"] - 1) - 1
        for reading in range(len(stated)):
            entry, scale = self.step[reading], self.scales[reading]
            is_known = not np.isnan(entry["value"])
            mean = to_model(scale, entry["value"]) if is_known else entry["forecast"]
            size = 0.0 if is_known else entry["size"]
            is_late = lag > 0 and reading >= self.about[0]["signals"]
            if is_late and np.isnan(entry["told"]):
                size *= self.trust.cost_of_lag(reading)
            stated[reading]["mean"], stated[reading]["size"] = mean, size
            stated[reading]["swell"] = entry["swell"]
            stated[reading]["is_own"] = np.isnan(entry["told"]) and size < 1.2 * entry["size"]
            if lead == 0:
                row = track.rows[now % len(track.rows), reading]
                row["expected"] = from_model(scale, entry["forecast"]) if now else np.nan
                # A forecast made before any value had come says nothing of what lateness costs.
                row["lag"] = lag if is_late and track.summaries[reading]["seen"] else 0

    def slot_at(self, clock: float) -> int:
        """The slot of the week. Half a step keeps a clock on a slot's edge from straddling it."""
        about = self.about[0]
        turns = (clock + 0.5 * about["pace"]) / about["period"]
        return math.floor(turns * about["slots"]) % (WEEK * about["slots"])

    def reverted(self, reading: int, forecast: float) -> float:
        """The forecast that typically follows this one."""
        sums = self.tallies[reading]
        count = sums["count"] + 1e-9
        mean = sums["level"] / count
        variance = max(0.0, sums["level_power"] / count - mean**2)
        persistence = 1 - sums["change_power"] / count / (2 * variance + 1e-9)
        return mean + max(0.0, persistence) * (forecast - mean)

    def gain(self, reading: int) -> float:
        """How much of an error typically stays in the next several forecasts."""
        sums = self.tallies[reading]
        return min(1.5, max(-1.0, sums["pull"] / (sums["push"] + 1e-9)))

    def amplitude(self, reading: int) -> float:
        """How much of the average cycle really comes back."""
        sums, doubt = (
            self.tallies[reading],
            _AMPLITUDE_DOUBT * self.errors.pooled_size(reading) ** 2,
        )
        found = (sums["swing"] + _FIRST_AMPLITUDE * doubt) / (sums["swing_power"] + doubt)
        return min(1.0, max(0.0, found))

    def usual_swing(self, reading: int) -> float:
        return self.tallies[reading]["swing_power"] / (self.tallies[reading]["count"] + 1) + 1e-9

    def fill_features(self, summaries: Records, reading: int) -> None:
        """Also set the step's `base`, to which the regression adds."""
        summary, features, entry = summaries[reading], self.features[reading], self.step[reading]
        means, cyclic, count = summary["means"], summary["cyclic"], _BEFORE_LAST
        level, cyclic_level = means[_LEVEL], cyclic[_LEVEL]
        amplitude = self.amplitude(reading) if entry["has_cycle"] else 0.0
        entry["base"] = level + amplitude * (self.usual[reading, 0, AVERAGE] - cyclic_level)
        for index in range(len(means)):
            features[index] = means[index] - level - amplitude * (cyclic[index] - cyclic_level)
        entry["swing"] = self.usual[reading, 0, AVERAGE] - cyclic[_SWING]
        entry["swing_from"] = means[_SWING]
        features[_LEVEL], features[count + 1], count = level, 1.0, count + 2
        for profile in range(N_PROFILES if self.about[0]["slots"] else 0):
            # Differences between time scales are nearly unrelated, which suits a ridge.
            finer, means = self.usual[reading, 0, profile], summary["profile_means"][profile]
            for index in range(len(means)):
                features[count + index], finer = finer - means[index], means[index]
            features[count + len(means)] = finer - level
            features[count + len(means) + 1] = self.usual[reading, 1, profile]
            count += 2 + len(PROFILE_MEAN_RATES)
        if self.about[0]["slots"]:
            # A day whose swings have so far been larger than usual tends to go on so.
            stretch = summary["stretch"] / (
                summary["stretch_power"] + self.usual_swing(reading) / 2
            )
            rise = self.usual[reading, 0, AVERAGE] - cyclic[0]
            features[count] = entry["has_cycle"] * stretch * rise
            count += 1
        for other in range(len(summaries)):
            if other != reading:
                features[count] = summaries[other]["means"][0]
                features[count + 1] = summaries[other]["error"]
                count += 2

    def absorb(self, summaries: Records, reading: int) -> None:
        """Move the running means to the step's value, or to its forecast if there is none."""
        summary, entry = summaries[reading], self.step[reading]
        value = entry["forecast"]
        if not np.isnan(entry["value"]):
            reach = _MOST_PULL * max(1.0, entry["size"])
            value += min(reach, max(-reach, to_model(self.scales[reading], entry["value"]) - value))
            summary["seen"] += 1
        least_rate = 1 / summary["seen"] if summary["seen"] else 0.0
        if np.isnan(entry["value"]):
            least_rate = 0.0
        summary["error"] = value - entry["forecast"]
        _move_means(summary["means"], value, least_rate)
        usual = self.usual[reading, 0, AVERAGE] if entry["has_cycle"] else value
        _move_means(summary["cyclic"], usual, least_rate)
        if entry["has_cycle"] and not np.isnan(entry["value"]):
            swing = usual - summary["cyclic"][_NEAR]
            excess = value - summary["means"][_NEAR] - swing
            summary["stretch"] += RATES[_NEAR] * (swing * excess - summary["stretch"])
            summary["stretch_power"] += RATES[_NEAR] * (swing**2 - summary["stretch_power"])
        for profile in range(N_PROFILES if self.about[0]["slots"] else 0):
            usual, means = self.usual[reading, 0, profile], summary["profile_means"][profile]
            for index in range(len(PROFILE_MEAN_RATES)):
                means[index] += max(PROFILE_MEAN_RATES[index], least_rate) * (usual - means[index])


@compiled
def _move_means(means: Floats, value: float, least_rate: float) -> None:
    means[_BEFORE_LAST] = value if least_rate == 1 else means[0]
    for index in range(len(RATES)):
        means[index] += max(RATES[index], least_rate) * (value - means[index])


@compiled_apart
def take_step(model: Predictor, track: Track, summaries: Records, clock: float) -> None:
    """Forecast each reading of `model.step`, then absorb it: the signals, and then the inputs."""
    about = model.about[0]
    slot = model.slot_at(clock) if about["slots"] else 0
    for group in range(2):
        first = about["signals"] * group
        last = len(summaries) if group else about["signals"]
        for reading in range(first, last):
            summary, entry, scale = summaries[reading], model.step[reading], model.scales[reading]
            entry["has_cycle"] = about["slots"] > 0 and track.fill_usual(
                reading, slot, summary["means"][2], model.usual[reading]
            )
            model.fill_features(summaries, reading)
            latest = summary["means"][0]
            forecast = entry["base"] + model.regression.predict(reading, model.features[reading])
            # Forecasts that feed on themselves must not run away.
            forecast = max(min(scale["low"], latest) - 1, forecast)
            forecast = min(max(scale["high"], latest) + 1, forecast)
            share = 1.0
            if not np.isnan(entry["told"]):
                forecast = model.trust.blend(reading, forecast, to_model(scale, entry["told"]))
                share = model.trust.share_left(reading)
            size = model.errors.size(reading, level_of(scale, forecast))
            entry["forecast"] = forecast
            entry["size"] = share * size
            entry["swell"] = model.errors.swell(reading, summary["volatility"])
        for reading in range(first, last):
            model.absorb(summaries, reading)
            if np.isnan(model.step[reading]["value"]):
                summary = summaries[reading]
                summary["volatility"] += 0.5 * VOLATILITY_RATE * (1 - summary["volatility"])


@compiled_apart
def bridge(model: Predictor, track: Track, summaries: Records, before: float, clock: float) -> None:
    """Let the steps of a gap pass, or its last few if it is long."""
    pace = model.about[0]["pace"]
    if clock - before > 1.5 * pace:
        for reading in range(len(summaries)):
            model.step[reading]["value"] = model.step[reading]["told"] = np.nan
        for left in range(int(min(_MOST_GAP_STEPS, (clock - before) / pace - 0.5)), 0, -1):
            take_step(model, track, summaries, clock - left * pace)
