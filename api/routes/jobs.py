"""Jobs and their logs."""

from typing import Annotated

from fastapi import APIRouter, Path
from fastapi.responses import PlainTextResponse
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from accgap.api.paging import JobCursor, Limit, page_of
from accgap.api.parameters import Id
from accgap.api.service import TheService
from accgap.db import experiments
from accgap.db.models import Attempt, ExperimentJob, Job
from accgap.db.status import describe_jobs, job_rows
from accgap.shared.errors import NotFoundError
from accgap.shared.views import JobDetail, JobStatus, JobView, Page

router = APIRouter(tags=["jobs"])
JobId = Annotated[int, Path(ge=0, lt=2**31)]


@router.get("/experiments/{experiment_id}/jobs")
def list_jobs(
    service: TheService,
    experiment_id: Id,
    status: JobStatus | None = None,
    limit: Limit = 200,
    cursor: JobCursor = 0,
) -> Page[JobView]:
    rows = job_rows().where(ExperimentJob.experiment_id == experiment_id, Job.id > cursor).limit(limit + 1)
    with service.database.read() as session:
        experiments.get(session, experiment_id)
        return page_of(describe_jobs(session, rows.where(Job.status == status) if status else rows), limit)


@router.get("/jobs/{job_id}")
def read_job(service: TheService, job_id: JobId) -> JobDetail:
    """A job that experiments share has the label that the first one gave it."""
    rows = job_rows().where(Job.id == job_id).order_by(ExperimentJob.experiment_id).limit(1)
    with service.database.read() as session:
        job = _get(session, job_id)
        output = job.output if job.output and job.status == "succeeded" else {}
        [view] = describe_jobs(session, rows)
        return JobDetail(
            **dict(view), params=job.params, summary=output.get("summary"), provenance=output.get("provenance")
        )


@router.get("/jobs/{job_id}/logs", response_class=PlainTextResponse)
def read_logs(service: TheService, job_id: JobId) -> str:
    """What each attempt printed, oldest first."""
    with service.database.read() as session:
        attempts = select(Attempt).where(Attempt.job_id == _get(session, job_id).id).order_by(Attempt.number)
        return "".join(
            f"--- attempt {attempt.number} on {attempt.worker}: {attempt.outcome or 'running'}\n{attempt.log}"
            for attempt in session.scalars(attempts)
        )


def _get(session: Session, job_id: int) -> Job:
    job = session.get(Job, job_id)
    if job is None or not session.scalar(select(exists().where(ExperimentJob.job_id == job_id))):
        raise NotFoundError(f"there is no job {job_id}; an experiment's /jobs lists its own")
    return job
