"""Prometheus metrics of `serve`."""

import time
from collections.abc import Iterator

from fastapi import Response
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from basketstream.serving.model_views import Table

_SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics(Collector):
    def __init__(self, table: Table) -> None:
        self._table = table
        self._registry = CollectorRegistry()
        self._registry.register(self)
        ProcessCollector(registry=self._registry)
        self._requests = Histogram(
            "basketstream_serve_request_seconds",
            "Time to answer a request of the API.",
            ["path", "status"],
            registry=self._registry,
            buckets=_SECONDS,
        )

    def collect(self) -> Iterator[GaugeMetricFamily]:
        status = self._table.status
        rules = sum(view.line.rules for view in self._table.models.values()) if status.loaded else None
        running = None if status.daemon == "unknown" else status.daemon == "running"
        for name, value, text in [
            ("loaded", status.loaded, "1 once the table has loaded."),
            ("behind_seconds", status.behind, "Time since the table was known to be up to date."),
            ("window_age_seconds", status.age, "Time since the table's newest window was published."),
            ("daemon_running", running, "0 while the daemon is stopped or stalled. Absent if unknown."),
            ("rules", rules, "Rules in the table."),
            ("catalog_outdated", bool(self._table.catalog_problem), "1 while the catalog cannot be read."),
        ]:
            yield GaugeMetricFamily(f"basketstream_serve_{name}", text, value)

    def page(self) -> Response:
        return Response(generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST)

    def timing(self, app: ASGIApp) -> ASGIApp:
        async def timed(scope: Scope, receive: Receive, send: Send) -> None:
            started, status = time.perf_counter(), 500

            async def note_status(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                await app(scope, receive, note_status)
            finally:
                # The route's path, not the request's: a caller must not be able to add series.
                if (route := scope.get("route")) and route.path.startswith("/api/"):
                    self._requests.labels(route.path, status).observe(time.perf_counter() - started)

        return timed
