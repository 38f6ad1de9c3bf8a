"""Counts over all jobs, for monitoring."""

from collections import Counter
from datetime import datetime

from sqlalchemy import func, select
from sqlalchemy.orm import Session, aliased

from accgap.db.models import Edge, Job
from accgap.shared.plan.jobs import lane_of
from accgap.shared.views import JobStatus, Lane


def count_jobs(session: Session) -> Counter[tuple[JobStatus, Lane]]:
    groups = (Job.status, Job.is_ready, Job.skill)  # an index, so no row is read
    counts: Counter[tuple[JobStatus, Lane]] = Counter()
    for status, _, skill, count in session.execute(select(*groups, func.count()).group_by(*groups)):
        counts[status, lane_of(skill)] += count
    return counts


def longest_ready(session: Session) -> dict[Lane, datetime]:
    """Since when a queued job has had all its inputs, in each lane that has one."""
    earlier = aliased(Job)
    last_input = (
        select(func.max(earlier.finished_at))
        .join(Edge, Edge.input_id == earlier.id)
        .where(Edge.job_id == Job.id, earlier.finished_at > Job.created_at)
        .scalar_subquery()
    )
    since = func.min(func.coalesce(last_input, Job.created_at))
    ready = select(Job.skill, since).where(Job.status == "queued", Job.is_ready).group_by(Job.skill)
    # Of a lane's skills, the last one listed stays.
    return {lane_of(skill): moment for skill, moment in session.execute(ready.order_by(since.desc()))}
