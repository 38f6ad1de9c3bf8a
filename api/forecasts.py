"""One forecast for all the clients that poll within a moment."""

import threading
import time
from contextlib import suppress
from typing import TypeVar

from sqlalchemy.exc import SQLAlchemyError
from sqlalchemy.orm import Session

from accgap.db.database import Database
from accgap.db.forecast import Forecast
from accgap.shared.views import ExperimentSummary

FRESH_SECONDS = 2
USABLE_SECONDS = 5  # until then, nobody waits for a newer one

Summary = TypeVar("Summary", bound=ExperimentSummary)


class Forecasts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._latest: Forecast | None = None
        self._made_at = 0.0
        self._making, self._refreshing = threading.Lock(), threading.Lock()

    def add_to(self, summary: Summary, session: Session) -> Summary:
        if summary.is_over or summary.waits_for:
            return summary
        forecast = self._recent(session)
        if summary.id not in forecast.backlogs:
            forecast = self._make(session)
        if backlog := forecast.backlogs.get(summary.id):
            summary.queue_position = forecast.positions.get(summary.id)
            summary.eta_seconds = forecast.eta_seconds(backlog)
        return summary

    def forget(self) -> None:
        """After a change whose effect its maker expects to see."""
        self._latest = None

    def _recent(self, session: Session) -> Forecast:
        latest, age = self._latest, time.monotonic() - self._made_at
        if latest is None or age > USABLE_SECONDS:
            return self._make(session)
        if age > FRESH_SECONDS and self._refreshing.acquire(blocking=False):
            threading.Thread(target=self._refresh, name="forecast").start()
        return latest

    def _refresh(self) -> None:
        try:
            with suppress(SQLAlchemyError), self._database.read() as session:  # a request will meet it too
                self._make(session)
        finally:
            self._refreshing.release()

    def _make(self, session: Session) -> Forecast:
        with self._making:
            self._latest = forecast = Forecast(session)
            self._made_at = time.monotonic()
            return forecast
