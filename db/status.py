"""How experiments and jobs stand, as users see them."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple, get_args

from sqlalchemy import Executable, Select, bindparam, func, select
from sqlalchemy.orm import Session

from accgap.db.database import database_time
from accgap.db.models import Experiment, ExperimentJob, Job
from accgap.db.obstacles import Obstacles
from accgap.shared.plan.params import Params
from accgap.shared.views import ExperimentStatus, ExperimentSummary, JobStatus, JobView, Progress

KINDS = [params.model_fields["kind"].default for params in get_args(get_args(Params)[0])]
OPEN = ("queued", "running", "paused")
MORE_BUDGET = "a higher budget: raise `budget.usd`"

_UNDER_WAY_SINCE = (
    select(Experiment.created_at)
    .join(ExperimentJob)
    .join(Job)
    .where(Experiment.id == bindparam("experiment_id"), Experiment.kind == bindparam("kind"))
    .where(Experiment.cancelled_at.is_(None), Job.status.in_(OPEN))
    .limit(1)
)


class Tally(NamedTuple):
    kind: str
    status: JobStatus
    cached: bool
    skill: str
    jobs: int
    progress: float
    least_bytes: int | None  # of memory, among those that could start now


def count_jobs(session: Session, experiment_id: str) -> list[Tally]:
    return [Tally(*row) for row in session.execute(_counting(), {"experiment_id": experiment_id})]


@cache  # building it takes longer than running it, at every poll
def _counting() -> Executable:
    # No filter on a job's status, which just after a large submission misleads Postgres's planner.
    columns = (Job.kind, Job.status, ExperimentJob.cached, Job.skill)
    least_bytes = func.min(Job.memory_bytes).filter(Job.status == "queued", Job.is_ready)
    totals = (func.count(), func.sum(Job.progress), least_bytes)
    grouped = select(*columns, *totals).join(ExperimentJob).group_by(*columns)
    return grouped.where(ExperimentJob.experiment_id == bindparam("experiment_id"))


def seconds_under_way(session: Session, kind: str, experiment_id: str) -> float | None:
    """Since its submission. None once it is over, and for an unknown id."""
    since = session.scalar(_UNDER_WAY_SINCE, {"experiment_id": experiment_id, "kind": kind})
    return (database_time(session) - since).total_seconds() if since else None


def summarise(
    session: Session, experiment: Experiment, tallies: list[Tally] | None = None
) -> ExperimentSummary:
    tallies = tallies or count_jobs(session, experiment.id)
    by_kind = defaultdict(list)
    for tally in sorted(tallies, key=lambda tally: KINDS.index(tally.kind)):
        by_kind[tally.kind].append(tally)
    status = "cancelled" if experiment.cancelled_at else _status(tallies)
    waits_for = _obstacle(session, experiment, tallies) if status in ("queued", "running") else None
    return ExperimentSummary(
        id=experiment.id,
        name=experiment.name,
        owner=experiment.owner,
        status="queued" if waits_for else status,
        progress=_progress(tallies),
        stages={kind: _progress(of_kind) for kind, of_kind in by_kind.items()},
        waits_for=waits_for,
        priority=experiment.priority,
        out_of_budget=waits_for == MORE_BUDGET,
        budget_usd=experiment.budget_usd,
        spent_usd=experiment.spent_usd,
        created_at=experiment.created_at,
    )


def job_rows() -> Select[Job, ExperimentJob, str]:
    """To be narrowed, and passed to `describe_jobs`."""
    return (
        select(Job, ExperimentJob, Experiment.owner)
        .join_from(Job, ExperimentJob)
        .join(Experiment)
        .order_by(Job.id)
    )


def describe_jobs(session: Session, rows: Select[Job, ExperimentJob, str]) -> list[JobView]:
    obstacles = Obstacles(session)
    return [
        JobView(
            id=job.id,
            key=job.key,
            kind=job.kind,
            label=link.label,
            status=job.status,
            cached=link.cached,
            attempt=job.attempt,
            progress=job.progress,
            waits_for=_waits_for(job, owner, obstacles),
            error=job.error,
            worker=job.worker,
            started_at=job.started_at,
            finished_at=job.finished_at,
        )
        for job, link, owner in session.execute(rows).all()
    ]


def _status(tallies: list[Tally]) -> ExperimentStatus:
    statuses = {tally.status for tally in tallies}
    if statuses == {"succeeded"}:
        return "succeeded"
    if statuses.isdisjoint(OPEN):
        return "failed"
    has_begun = any(
        tally.status in ("running", "succeeded", "failed") and not tally.cached for tally in tallies
    )
    return "running" if has_begun else "queued"


def _progress(tallies: Iterable[Tally]) -> Progress:
    jobs: Counter[str] = Counter()
    cached, progress = 0, 0.0
    for tally in tallies:
        jobs[tally.status] += tally.jobs
        cached += tally.jobs if tally.cached and tally.status == "succeeded" else 0
        progress += tally.progress
    total = jobs.total()
    return Progress(
        total=total, done=jobs["succeeded"], cached=cached, failed=jobs["failed"], fraction=progress / total
    )


def _obstacle(session: Session, experiment: Experiment, tallies: list[Tally]) -> str | None:
    statuses = {tally.status for tally in tallies}
    if "running" in statuses:
        return None
    needs = sorted((tally.skill, tally.least_bytes) for tally in tallies if tally.least_bytes is not None)
    if not needs:
        return MORE_BUDGET if "paused" in statuses else None
    obstacles = Obstacles(session)
    found = [obstacles.to(skill, memory_bytes, experiment.owner) for skill, memory_bytes in needs]
    return found[0] if all(found) else None


def _waits_for(job: Job, owner: str, obstacles: Obstacles) -> str | None:
    if job.status != "queued":
        return {"paused": MORE_BUDGET, "blocked": "a failed input to be retried"}.get(job.status)
    if not job.is_ready:
        return "its inputs"
    return obstacles.to(job.skill, job.memory_bytes, owner) or "its turn"
