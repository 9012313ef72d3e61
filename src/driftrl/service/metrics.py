"""Prometheus metrics. No label comes from a request, so their number is fixed."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from driftrl.service.keeper import Keeper

_BUCKETS = 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5


class Metrics(Collector):
    def __init__(self, keeper: Keeper) -> None:
        self._keeper, self._registry = keeper, CollectorRegistry()
        self._registry.register(self)
        self._requests = Counter(
            "driftrl_requests", "Requests, by answer.", ["path", "status"], registry=self._registry
        )
        self._seconds = Histogram(
            "driftrl_request_seconds", "Time to answer.", registry=self._registry, buckets=_BUCKETS
        )

    def count(self, path: str, status: int, seconds: float) -> None:
        self._requests.labels(path, status).inc()
        self._seconds.observe(seconds)

    def text(self) -> bytes:
        return generate_latest(self._registry)

    def collect(self) -> Iterator[Metric]:
        status = self._keeper.controller.status()
        yield CounterMetricFamily("driftrl_decisions", "Decisions made.", status.decisions)
        yield CounterMetricFamily("driftrl_observed", "Outcomes counted.", status.observed)
        low, high = status.interval or (None, None)
        step = status.step
        matched, error = (
            (step.matched, step.reward_error) if step and step.checked else (None, None)
        )
        for name, about, value in [
            ("pending", "Decisions that await their outcome.", status.pending),
            ("units", "Units remembered.", status.units),
            ("reward", "The total reward.", status.reward),
            ("learner_in_control", "1, or 0 for the rule.", status.in_control == "learner"),
            ("learner_share", "The share of time that the learner gets.", status.learner_share),
            ("gain", "The total reward beyond the rule's.", status.gain),
            ("gain_low", "The low end of the gain's 95% interval.", low),
            ("gain_high", "The high end of the gain's 95% interval.", high),
            ("allowance", "The loss that is allowed so far.", status.allowance),
            ("step_matched", "The share of recent outcomes that step gave.", matched),
            ("step_reward_error", "Step's mean error in reward.", error),
            ("journal_bytes", "The size of the journal.", self._keeper.journal.size),
            ("journal_failing", "1 while it cannot be written.", bool(self._keeper.failure)),
        ]:
            if value is not None:
                yield GaugeMetricFamily(f"driftrl_{name}", about, value)
        errors = GaugeMetricFamily(
            "driftrl_forecast_error", "The mean absolute error a step ahead.", labels=["reading"]
        )
        for name, match in status.forecasts.items():
            errors.add_metric([name], match.error)
        yield errors
