"""Prometheus metrics. Counters move only when a transaction has been committed."""

import time
from collections.abc import Callable, Iterator

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from basketstream.daemon.end_offsets import EndOffsets
from basketstream.daemon.status import ShardStatus
from basketstream.events.reading import Reason

_GAUGES = {
    "lag_events": "Input records that are not yet committed.",
    "last_window_age_seconds": "Time since the last window was published.",
    "clock_seconds": "Event time up to which slides have closed.",
    "baskets": "Baskets in the window.",
    "waiting_events": "Events in slides that are still open.",
    "rules": "Published rules.",
    "models": "Models.",
    "over_budget_models": "Models whose thresholds were raised to fit memory_budget.",
    "unmodelled_segments": "Segments that have no model because of max_models.",
    "model_bytes": "Memory of the baskets, itemsets and rules.",
}
_SECONDS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)


class Metrics(Collector):
    def __init__(
        self,
        statuses: Callable[[], dict[int, ShardStatus]],
        ends: Callable[[], EndOffsets | None],
        problems: Callable[[], list[str]],
    ):
        self._statuses = statuses
        self._end_offsets = ends
        self._problems = problems
        self.registry = CollectorRegistry()
        self.registry.register(self)
        ProcessCollector(registry=self.registry)
        self.events = self._counter("events", "Events by what became of them.", "outcome")
        self.dead_letters = self._counter("dead_letters", "Dead letters by reason.", "reason")
        self.windows = self._counter("windows", "Windows published.")
        self.changes = self._counter("rule_changes", "Rules added, updated and removed.", "kind")
        self.recoveries = self._counter("recoveries", "Times that the shard started over from Kafka.")
        self.slide_time = self._histogram("slide_seconds", "Time to close one model's window.")
        self.commit_time = self._histogram("commit_seconds", "Time to send and commit a transaction.")

    def start_at_zero(self, shard: int) -> None:
        """Prometheus sees no increase in a counter's first value, so alerts and graphs would miss it."""
        self.recoveries.labels(shard)
        for counter, labels in (
            (self.events, ("counted", "dead_letter")),
            (self.dead_letters, Reason),
            (self.changes, ("added", "updated", "removed")),
        ):
            for label in labels:
                counter.labels(shard, label)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        families = {
            name: GaugeMetricFamily(f"basketstream_{name}", text, labels=["shard"])
            for name, text in _GAUGES.items()
        }
        statuses, ends = self._statuses(), self._end_offsets()
        for shard, status in statuses.items():
            values, offsets = dict(status.gauges), status.offsets
            if ends and offsets:
                lags = (max(end - offsets.get(source, 0), 0) for source, end in ends.offsets.items())
                values["lag_events"] = sum(lags)
            if status.published_at:
                values["last_window_age_seconds"] = time.time() - status.published_at
            for name, value in values.items():
                families[name].add_metric([str(shard)], value)
        yield GaugeMetricFamily("basketstream_shards", "Shards that this instance owns.", len(statuses))
        yield GaugeMetricFamily("basketstream_healthy", "1 while /healthz passes.", not self._problems())
        yield from families.values()

    def _counter(self, name: str, text: str, *labels: str) -> Counter:
        return Counter(f"basketstream_{name}", text, ["shard", *labels], registry=self.registry)

    def _histogram(self, name: str, text: str) -> Histogram:
        return Histogram(f"basketstream_{name}", text, ["shard"], registry=self.registry, buckets=_SECONDS)
