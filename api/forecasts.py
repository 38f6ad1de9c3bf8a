"""One forecast for all the clients that poll within a moment."""

from typing import TypeVar

from sqlalchemy.orm import Session

from accgap.api.recent import Recent
from accgap.db.database import Database
from accgap.db.forecast import Forecast
from accgap.shared.views import ExperimentSummary

FRESH_SECONDS = 5

Summary = TypeVar("Summary", bound=ExperimentSummary)


class Forecasts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.forget()

    def add_to(self, summary: Summary, session: Session) -> Summary:
        if summary.is_over or summary.waits_for:
            return summary
        forecast = self._recent.get(session, lambda kept: summary.id in kept.backlogs)
        if backlog := forecast.backlogs.get(summary.id):
            summary.queue_position = forecast.positions.get(summary.id)
            summary.eta_seconds = forecast.eta_seconds(backlog)
        return summary

    def forget(self) -> None:
        """After a change whose effect its maker expects to see."""
        self._recent = Recent(self._database, Forecast, FRESH_SECONDS)
