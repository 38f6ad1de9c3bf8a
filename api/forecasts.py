"""One forecast for all the clients that poll within a moment."""

import threading
import time
from typing import TypeVar

from sqlalchemy.orm import Session

from accgap.db.forecast import Forecast
from accgap.shared.views import ExperimentSummary

FRESH_SECONDS = 2

Summary = TypeVar("Summary", bound=ExperimentSummary)


class Forecasts:
    def __init__(self) -> None:
        self._latest: Forecast | None = None
        self._made_at = 0.0
        self._making = threading.Lock()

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
        latest = self._latest
        is_stale = time.monotonic() - self._made_at > FRESH_SECONDS
        return latest if latest and (not is_stale or self._making.locked()) else self._make(session)

    def _make(self, session: Session) -> Forecast:
        with self._making:
            self._latest = forecast = Forecast(session)
            self._made_at = time.monotonic()
            return forecast
