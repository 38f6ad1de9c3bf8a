"""Prometheus metrics. Those of the pool are read from the database, so every API process gives the same."""

import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import product
from typing import get_args

from fastapi.routing import APIRoute
from prometheus_client import CollectorRegistry, Histogram
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy.orm import Session
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from accgap.api.routes.pool import list_workers
from accgap.api.service import Service
from accgap.db import census, usage
from accgap.db.database import database_time
from accgap.shared.views import JobStatus, Lane, WorkerView

LANES: tuple[Lane, ...] = get_args(Lane)
WORKER_STATES = get_args(WorkerView.model_fields["state"].annotation)
EVER = datetime(1970, 1, 1, tzinfo=UTC)
BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)


class PoolMetrics(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        yield _workers(list_workers(self._service).items)
        with self._service.database.read() as session:
            yield from (_jobs(session), _waits(session), _seconds(session), _dollars(session))


def _workers(workers: list[WorkerView]) -> Metric:
    metric = GaugeMetricFamily("accgap_workers", "Live workers.", labels=["state", "lane"])
    counts = Counter((worker.state, worker.lane) for worker in workers)
    for labels in product(WORKER_STATES, LANES):
        metric.add_metric(labels, counts[labels])
    return metric


def _jobs(session: Session) -> Metric:
    metric = GaugeMetricFamily("accgap_jobs", "Stored jobs.", labels=["status", "lane"])
    counts = census.count_jobs(session)
    for labels in product(get_args(JobStatus), LANES):
        metric.add_metric(labels, counts[labels])
    return metric


def _waits(session: Session) -> Metric:
    meaning = "The longest that a queued job has had all its inputs."
    metric = GaugeMetricFamily("accgap_oldest_ready_job_seconds", meaning, labels=["lane"])
    since, now = census.longest_ready(session), database_time(session)
    for lane in LANES:
        metric.add_metric([lane], (now - since.get(lane, now)).total_seconds())
    return metric


def _seconds(session: Session) -> Metric:
    metric = CounterMetricFamily("accgap_user_seconds", "Time of ended attempts.", labels=["user", "lane"])
    for lane in LANES:
        for user, seconds in usage.seconds_since(session, lane, EVER).items():
            metric.add_metric([user, lane], seconds)
    return metric


def _dollars(session: Session) -> Metric:
    meaning = "Paid to providers, with requests in flight at their worst case."
    metric = GaugeMetricFamily("accgap_user_usd", meaning, labels=["user"])
    for user, usd in usage.usd_since(session, EVER).items():
        metric.add_metric([user], usd)
    return metric


def request_histogram(registry: CollectorRegistry) -> Histogram:
    meaning = "Time until an answer starts, in this API process."
    return Histogram("accgap_request_seconds", meaning, ["route", "status"], registry=registry, buckets=BUCKETS)


class TimeRequests:
    def __init__(self, app: ASGIApp, histogram: Histogram) -> None:
        self._app, self._histogram = app, histogram

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()
        is_answered = False

        def observe(status: int) -> None:
            self._histogram.labels(_route(scope), status).observe(time.perf_counter() - started)

        async def timed_send(message: Message) -> None:
            nonlocal is_answered
            if message["type"] == "http.response.start":
                is_answered = True
                observe(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, timed_send)
        except Exception:
            if scope["type"] == "http" and not is_answered:
                observe(500)  # which the outermost handler sends
            raise


def _route(scope: Scope) -> str:
    """Made of the application's own words, as a label that callers chose could grow without bound."""
    route = scope.get("route")
    if not isinstance(route, APIRoute) or scope["method"] not in (route.methods or ()):
        return "other"
    # Newer FastAPI leaves an including router's prefix out of the route.
    prefix = "/v1" if scope["path"].startswith("/v1/") else scope["root_path"]
    return f"{scope['method']} {prefix}{route.path_format.removeprefix(prefix)}"
