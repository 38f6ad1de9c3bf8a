"""The time and dollars that each user's jobs have taken."""

from datetime import UTC, datetime, timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from accgap.db.database import Transaction
from accgap.db.models import Job, Payment, Usage
from accgap.shared.plan.jobs import lane_of
from accgap.shared.views import Lane

RECENT = timedelta(hours=24)


def charge(transaction: Transaction, job: Job, seconds: float) -> None:
    key = {"hour": _hour(transaction.now), "user": job.user, "lane": lane_of(job.skill)}
    row = transaction.get(Usage, key) or Usage(**key, seconds=0)
    row.seconds += seconds
    transaction.add(row)


def seconds_since(session: Session, lane: Lane, start: datetime) -> dict[str, float]:
    """By user, of the attempts that have ended."""
    used = select(Usage.user, func.sum(Usage.seconds)).where(Usage.hour >= _hour(start), Usage.lane == lane)
    return dict(session.execute(used.group_by(Usage.user)).all())


def usd_since(session: Session, start: datetime) -> dict[str, float]:
    paid = select(Payment.user, func.sum(Payment.usd)).where(Payment.created_at >= start)
    return dict(session.execute(paid.group_by(Payment.user)).all())


def _hour(moment: datetime) -> datetime:
    return moment.astimezone(UTC).replace(minute=0, second=0, microsecond=0)
