"""One count of a large experiment's jobs for all the clients that poll it within a moment."""

from functools import partial

from sqlalchemy.orm import Session

from accgap.api.recent import Recent
from accgap.db.database import Database
from accgap.db.status import Tally, count_jobs

FRESH_SECONDS = 2
LARGE_JOBS = 1000  # fewer are counted in a millisecond or two


class Tallies:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._kept: dict[str, Recent[list[Tally]]] = {}

    def of(self, session: Session, experiment_id: str) -> list[Tally]:
        if not (recent := self._kept.get(experiment_id)):
            recent = Recent(self._database, partial(count_jobs, experiment_id=experiment_id), FRESH_SECONDS)
            in_use = {key: kept for key, kept in self._kept.items() if not kept.is_over}
            self._kept = in_use | {experiment_id: recent}
        return recent.get(session, _may_share)

    def forget(self) -> None:
        self._kept = {}

    def forget_one(self, experiment_id: str) -> None:
        self._kept = {key: kept for key, kept in self._kept.items() if key != experiment_id}


def _may_share(tallies: list[Tally]) -> bool:
    """Never an ending or a pause: a client would act on it after a retry or a higher budget."""
    statuses = {tally.status for tally in tallies}
    is_large = sum(tally.jobs for tally in tallies) >= LARGE_JOBS
    return is_large and "queued" in statuses and "paused" not in statuses
