"""How long jobs take, as measured on this pool."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from accgap.db.database import Transaction
from accgap.db.models import Job, Throughput

MEMORY = 0.9  # what each new job leaves of the earlier ones' weight


def record(transaction: Transaction, job: Job, seconds: float) -> None:
    """Under the job's kind too, which stands in for models that have not been timed."""
    for workload in {job.workload, job.kind}:
        row = transaction.get(Throughput, workload) or Throughput(workload=workload, work=0, seconds=0)
        row.work, row.seconds = MEMORY * row.work + job.work, MEMORY * row.seconds + seconds
        transaction.add(row)


class Rates:
    def __init__(self, session: Session) -> None:
        measured = select(Throughput.workload, Throughput.seconds / Throughput.work)
        self._seconds_per_unit: dict[str, float] = dict(session.execute(measured).all())

    def seconds(self, kind: str, workload: str, work: float) -> float | None:
        rate = self._seconds_per_unit.get(workload, self._seconds_per_unit.get(kind))
        return None if rate is None else rate * work
