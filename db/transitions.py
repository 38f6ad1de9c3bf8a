"""Every change of a job's status. The promise: a job runs at least once, and one result is accepted."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import ColumnElement, insert, select, update
from sqlalchemy.orm import aliased

from accgap.db import throughput, usage
from accgap.db.database import Transaction
from accgap.db.graph import belongs_to, descends_from, inputs_are_done, is_needed, is_stopped, reads_any
from accgap.db.models import Attempt, Edge, Job, Outcome
from accgap.shared.artifacts.outputs import Output
from accgap.shared.artifacts.store import Artifact, artifact_path
from accgap.shared.plan.jobs import PlannedJob, input_keys, loaded_model, needed_skill
from accgap.shared.plan.params import PARAMS, Params
from accgap.shared.plan.workload import Workload
from accgap.shared.views import JobStatus

MAX_LOSSES = 5  # workers or runners that vanished
MAX_ERRORS = 3
RETRY_SECONDS = 2
MAX_ERROR_CHARACTERS = 2000
MAX_LOG_CHARACTERS = 100_000


@dataclass(frozen=True)
class Claim:
    """One attempt at a job. It is the fence too: a write counts only while this attempt is the running one."""

    job_id: int
    attempt: int
    key: str
    params: Params
    inputs: dict[str, Output]

    @property
    def artifact_path(self) -> str:
        return attempt_path(self.params.kind, self.key, self.job_id, self.attempt)


def attempt_path(kind: str, key: str, job_id: int, attempt: int) -> str:
    """Its own, so that an attempt that lost its lease cannot overwrite the accepted one's files."""
    return artifact_path(kind, key, f"{job_id}.{attempt}")


def enqueue(
    transaction: Transaction, jobs: dict[str, PlannedJob], workloads: Mapping[str, Workload]
) -> dict[str, tuple[int, JobStatus]]:
    """Adds the jobs that do not exist yet, and returns every job's id and status by key."""
    lookup = select(Job.key, Job.id, Job.status).where(Job.key.in_(jobs))
    known = {key: status for key, _, status in transaction.execute(lookup)}
    if new := [job for key, job in jobs.items() if key not in known]:
        rows = [_row(job, workloads.get(job.key) or Workload(job.params.kind), known) for job in new]
        transaction.execute(insert(Job).values(created_at=transaction.now), rows)
    found = {key: (job_id, status) for key, job_id, status in transaction.execute(lookup)}
    edges = [
        {"job_id": found[job.key][0], "input_id": found[key][0]}
        for job in new
        for key in input_keys(job.params)
    ]
    if edges:
        transaction.execute(insert(Edge), edges)
    return found


def revive(transaction: Transaction, experiment_id: str) -> None:
    """Gives an experiment's failed, cancelled and paused jobs a fresh start."""
    stopped = belongs_to(experiment_id) & is_stopped()
    fresh = {"errors": 0, "losses": 0, "error": None, "not_before": None, "finished_at": None}
    transaction.execute(update(Job).where(stopped).values(status="queued", **fresh))
    _settle_blocked(transaction)


def unpause(transaction: Transaction, experiment_id: str) -> None:
    _move(transaction, belongs_to(experiment_id) & (Job.status == "paused"), "queued")
    _settle_blocked(transaction)


def cancel_unneeded(transaction: Transaction) -> None:
    """A running job's worker finds out at its next heartbeat."""
    _move(transaction, Job.status.in_(["queued", "running", "paused", "blocked"]) & ~is_needed(), "cancelled")


def start(transaction: Transaction, job: Job, worker: str, user: str, lease_seconds: float) -> Claim:
    rows = transaction.execute(
        select(Job.key, Job.output).join(Edge, Edge.input_id == Job.id).where(Edge.job_id == job.id)
    )
    inputs = {key: Output.model_validate(output) for key, output in rows}
    job.status, job.worker, job.started_at, job.finished_at = "running", worker, transaction.now, None
    job.attempt += 1
    job.user = user
    job.lease_ends_at = transaction.now + timedelta(seconds=lease_seconds)
    transaction.add(Attempt(job_id=job.id, number=job.attempt, worker=worker, started_at=transaction.now))
    return Claim(job.id, job.attempt, job.key, PARAMS.validate_python(job.params), inputs)


def held(transaction: Transaction, claim: Claim) -> Job | None:
    """The claim's job, unless it was cancelled or given to another attempt."""
    job = transaction.get(Job, claim.job_id)
    return job if job and (job.status, job.attempt) == ("running", claim.attempt) else None


def was_accepted(transaction: Transaction, claim: Claim) -> bool:
    attempt = transaction.get(Attempt, (claim.job_id, claim.attempt))
    return attempt is not None and attempt.outcome == Outcome.SUCCEEDED


def renew(transaction: Transaction, job: Job, progress: float, lease_seconds: float) -> None:
    job.progress = progress
    job.lease_ends_at = transaction.now + timedelta(seconds=lease_seconds)


def append_log(transaction: Transaction, job: Job, text: str) -> None:
    if text:
        attempt = transaction.get_one(Attempt, (job.id, job.attempt))
        attempt.log = (attempt.log + text)[-MAX_LOG_CHARACTERS:]


def succeed(transaction: Transaction, job: Job, output: Output) -> None:
    earlier = job.output and Output.model_validate(job.output)
    _end_attempt(transaction, job, Outcome.SUCCEEDED, "succeeded")
    job.output, job.progress, job.error = output.model_dump(), 1.0, None
    job.errors = job.losses = 0
    throughput.record(transaction, job, output.seconds)
    _settle_readiness(transaction, reads_any([job.id]))
    if earlier and earlier.artifact.checksum != output.artifact.checksum:
        # Other hardware wrote other bytes. Old scores must never join new texts.
        _move(transaction, descends_from([job.id]) & Job.status.in_(["succeeded", "running"]), "queued")
        _settle_readiness(transaction, descends_from([job.id]))
        cancel_unneeded(transaction)
        _settle_blocked(transaction)


def fail(transaction: Transaction, job: Job, error: str, *, retryable: bool) -> None:
    job.errors += 1
    job.not_before = transaction.now + timedelta(seconds=RETRY_SECONDS**job.errors)
    _retry_or_fail(transaction, job, Outcome.FAILED, error, retry=retryable and job.errors < MAX_ERRORS)


def lose(transaction: Transaction, job: Job, error: str) -> None:
    job.losses += 1
    _retry_or_fail(transaction, job, Outcome.LOST, error, retry=job.losses < MAX_LOSSES)


def hand_back(transaction: Transaction, job: Job) -> None:
    _end_attempt(transaction, job, Outcome.INTERRUPTED, "queued")
    _settle_blocked(transaction)


def pause(transaction: Transaction, job: Job) -> None:
    _end_attempt(transaction, job, Outcome.INTERRUPTED, "paused")


def expire_leases(transaction: Transaction) -> bool:
    """The sweep. Returns whether it found a lost job."""
    expired = transaction.scalars(
        select(Job).where(Job.status == "running", Job.lease_ends_at < transaction.now)
    )
    jobs = expired.all()
    for job in jobs:
        lose(transaction, job, f"its worker {job.worker} stopped answering")
    return bool(jobs)


def remake(transaction: Transaction, lost: Artifact) -> None:
    """Queues the job whose artifact is missing or damaged, unless that was seen to already."""
    job = transaction.scalar(select(Job).where(Job.key == lost.owner))
    if job and job.status == "succeeded" and Output.model_validate(job.output).artifact == lost:
        _move(transaction, Job.id == job.id, "queued")
        _settle_readiness(transaction, reads_any([job.id]))
        cancel_unneeded(transaction)
        _settle_blocked(transaction)


def _row(job: PlannedJob, workload: Workload, statuses: dict[str, JobStatus]) -> dict[str, object]:
    return {
        "key": job.key,
        "kind": job.params.kind,
        "params": job.params.model_dump(mode="json"),
        "skill": needed_skill(job.params),
        "model": loaded_model(job.params),
        "workload": workload.name,
        "work": workload.work,
        "memory_bytes": workload.memory_bytes,
        "status": "queued",
        "is_ready": all(statuses.get(key) == "succeeded" for key in input_keys(job.params)),
    }


def _retry_or_fail(transaction: Transaction, job: Job, outcome: Outcome, error: str, *, retry: bool) -> None:
    job.error = error = error.replace("\0", "")[:MAX_ERROR_CHARACTERS]
    append_log(transaction, job, f"{outcome}: {error}\n")
    _end_attempt(transaction, job, outcome, "queued" if retry else "failed")
    _settle_blocked(transaction)


def _end_attempt(transaction: Transaction, job: Job, outcome: Outcome, status: JobStatus) -> None:
    attempt = transaction.get_one(Attempt, (job.id, job.attempt))
    attempt.outcome, attempt.finished_at = outcome, transaction.now
    usage.charge(transaction, job, (transaction.now - attempt.started_at).total_seconds())
    job.status, job.progress, job.lease_ends_at = status, 0.0, None
    job.finished_at = transaction.now if status in ("succeeded", "failed") else None


def _move(transaction: Transaction, which: ColumnElement[bool], status: JobStatus) -> None:
    for job in transaction.scalars(select(Job).where(which, Job.status == "running")).all():
        _end_attempt(transaction, job, Outcome.INTERRUPTED, "running")
    transaction.execute(update(Job).where(which).values(status=status, progress=0, finished_at=None))


def _settle_readiness(transaction: Transaction, which: ColumnElement[bool]) -> None:
    """Stored, so that a claim reads the few ready jobs and not the thousands that wait for them."""
    change = update(Job).where(which).values(is_ready=inputs_are_done())
    transaction.execute(change, execution_options={"synchronize_session": False})


def _settle_blocked(transaction: Transaction) -> None:
    """Blocks what waits for a failed job, and frees what no longer does.

    It follows every return to the queue, since an input that was made again may have failed meanwhile.
    """
    failed = aliased(Job)
    failed_ids = select(failed.id).where(failed.status == "failed")
    _move(transaction, (Job.status == "queued") & descends_from(failed_ids), "blocked")
    _move(transaction, (Job.status == "blocked") & ~descends_from(failed_ids), "queued")
