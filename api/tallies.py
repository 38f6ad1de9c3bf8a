"""One count of a large experiment's jobs for all the clients that poll it within a moment."""

import time

from sqlalchemy.orm import Session

from accgap.db.status import Tally, count_jobs

FRESH_SECONDS = 2
LARGE_JOBS = 1000  # fewer are counted in a millisecond or two


class Tallies:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[float, list[Tally]]] = {}

    def of(self, session: Session, experiment_id: str) -> list[Tally]:
        now = time.monotonic()
        ends_at, tallies = self._kept.get(experiment_id, (now, []))
        if now < ends_at:
            return tallies
        tallies = count_jobs(session, experiment_id)
        # An ending or a pause is never kept: a client would act on it after a retry or a higher budget.
        statuses = {tally.status for tally in tallies}
        if (
            sum(tally.jobs for tally in tallies) >= LARGE_JOBS
            and "queued" in statuses
            and "paused" not in statuses
        ):
            fresh = {key: kept for key, kept in self._kept.items() if now < kept[0]}
            self._kept = fresh | {experiment_id: (now + FRESH_SECONDS, tallies)}
        return tallies

    def forget(self) -> None:
        self._kept = {}
