"""Forgetting what nothing needs, and telling which stored paths may then go.

Rows go first, under the write lock, and files afterwards. No path is ever used twice, so a submission that
brings a job back meanwhile writes elsewhere.
"""

import secrets
import time
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import JSON, ColumnElement, Select, Text, cast, delete, exists, func, select
from sqlalchemy.orm import InstrumentedAttribute, Session, aliased

from accgap.db import transitions
from accgap.db.database import Transaction, database_time
from accgap.db.models import Attempt, Dataset, Edge, Experiment, ExperimentJob, Job
from accgap.db.status import OPEN
from accgap.shared.artifacts.store import artifact_path, owner_of
from accgap.shared.errors import ConflictError

DETECTIONS_KEPT = timedelta(days=7)
UPLOAD_SECONDS = 24 * 3600
EXPERIMENTS_NAMED = 20
SENT_LAYOUT = "detect"  # of a data set that only holds texts sent to a detector


def upload_path(dataset_id: str) -> str:
    """It holds the time, since no row tells of an upload until its file is stored."""
    return artifact_path("dataset", dataset_id, f"{int(time.time())}.{secrets.randbits(32)}")


def delete_experiment(transaction: Transaction, experiment: Experiment) -> list[str]:
    """Returns the paths that only it needed."""
    _forget_experiments(transaction, Experiment.id == experiment.id)
    attempts = select(Job.kind, Job.key, Job.id, Attempt.number).join(Attempt).where(_is_unlinked())
    paths = [transitions.attempt_path(*attempt) for attempt in transaction.execute(attempts)]
    _forget_unlinked_jobs(transaction)
    return paths


def delete_dataset(transaction: Transaction, dataset: Dataset) -> list[str]:
    """Finished experiments need it too, or what they lose could not be made again."""
    readers = select(Job.id).where(_dataset_read() == dataset.id)
    needing = select(ExperimentJob.experiment_id).where(ExperimentJob.job_id.in_(readers))
    if found := transaction.scalars(select(Experiment).where(Experiment.id.in_(needing))).all():
        named = ", ".join(f"{each.id} ({each.name})" for each in found[:EXPERIMENTS_NAMED])
        more = f" and {len(found) - EXPERIMENTS_NAMED} more" if len(found) > EXPERIMENTS_NAMED else ""
        raise ConflictError(f"these experiments need the data set, so delete them first: {named}{more}")
    transaction.delete(dataset)
    return [dataset.artifact["path"]]


def count_garbage(session: Session) -> int:
    """The jobs that `forget_garbage` would remove."""
    return session.scalars(select(func.count(Job.id)).where(~_is_kept(database_time(session)))).one()


def forget_garbage(transaction: Transaction) -> int:
    """Returns how many jobs went."""
    count = count_garbage(transaction)
    _forget_experiments(transaction, Experiment.id.in_(_expired(transaction.now)))
    _forget_unlinked_jobs(transaction)
    transaction.execute(delete(Dataset).where(_is_spent(transaction.now)))
    return count


def strays(session: Session, paths: Iterable[str], *, after_gc: bool = False) -> list[str]:
    """Which of `paths` can never be read again. List the store first, then ask.

    A path that was listed had its attempt started by then, so it is now running, accepted or done for.
    With `after_gc`, the rows that `forget_garbage` would remove count as gone.
    """
    jobs = select(Job.kind, Job.key, Job.id, Job.attempt, Job.status, _text_at(Job.output, "artifact", "path"))
    uploads = select(_text_at(Dataset.artifact, "path"))
    if after_gc:
        now = database_time(session)
        jobs, uploads = jobs.where(_is_kept(now)), uploads.where(~_is_spent(now))
    needed = set(session.scalars(uploads))
    for kind, key, job_id, attempt, status, accepted in session.execute(jobs):
        needed.add(accepted)
        if status == "running":
            needed.add(transitions.attempt_path(kind, key, job_id, attempt))
    being_read = set(session.scalars(_inputs_of_running_jobs()))
    return [
        path
        for path in paths
        if path not in needed and owner_of(path) not in being_read and not _may_be_arriving(path)
    ]


def holds_sent_texts() -> ColumnElement[bool]:
    return _text_at(Dataset.summary, "layout") == SENT_LAYOUT


def _dataset_read() -> ColumnElement[str]:
    return _text_at(Job.params, "source", "dataset")


def _text_at(column: InstrumentedAttribute[Any], *path: str) -> ColumnElement[str]:
    """Postgres refuses to search JSON that holds a NUL anywhere, as a sample or a column's name may."""
    searchable = func.replace(cast(column, Text), r"\u0000", r"\u0001")
    found: ColumnElement[str] = cast(searchable, JSON().with_variant(Text(), "sqlite"))[path].as_string()
    return found


def _is_spent(now: datetime) -> ColumnElement[bool]:
    """Sent texts are stored a moment before their jobs, so new ones are spared."""
    is_old = Dataset.created_at < now - timedelta(seconds=UPLOAD_SECONDS)
    read = select(_dataset_read()).where(_is_kept(now), _dataset_read().is_not(None))
    return holds_sent_texts() & is_old & Dataset.id.not_in(read)


def _may_be_arriving(path: str) -> bool:
    started = int(path.rpartition("-")[2].partition(".")[0])
    return path.startswith("dataset/") and time.time() - started < UPLOAD_SECONDS


def _inputs_of_running_jobs() -> Select[str]:
    """A job goes on reading the copy that it was given, even if that input has been made again since."""
    reader = aliased(Job)
    read = select(Edge.input_id).join(reader, reader.id == Edge.job_id).where(reader.status == "running")
    return select(Job.key).where(Job.id.in_(read))


def _expired(now: datetime) -> Select[str]:
    detection, link, job = aliased(Experiment), aliased(ExperimentJob), aliased(Job)
    cutoff = now - DETECTIONS_KEPT
    is_recent = job.status.in_(OPEN) | (job.finished_at >= cutoff)
    return select(detection.id).where(
        detection.kind == "detection",
        func.coalesce(detection.cancelled_at, detection.created_at) < cutoff,
        ~exists().where(link.experiment_id == detection.id, job.id == link.job_id, is_recent),
    )


def _is_kept(now: datetime) -> ColumnElement[bool]:
    return exists().where(ExperimentJob.job_id == Job.id, ExperimentJob.experiment_id.not_in(_expired(now)))


def _is_unlinked() -> ColumnElement[bool]:
    """An experiment links to its jobs' inputs too, so no linked job reads an unlinked one."""
    return ~exists().where(ExperimentJob.job_id == Job.id)


def _forget_experiments(transaction: Transaction, which: ColumnElement[bool]) -> None:
    links = ExperimentJob.experiment_id.in_(select(Experiment.id).where(which))
    transaction.execute(delete(ExperimentJob).where(links))
    transaction.execute(delete(Experiment).where(which))
    transitions.cancel_unneeded(transaction)
    transaction.flush()


def _forget_unlinked_jobs(transaction: Transaction) -> None:
    unlinked = select(Job.id).where(_is_unlinked())
    transaction.execute(delete(Attempt).where(Attempt.job_id.in_(unlinked)))
    transaction.execute(delete(Edge).where(Edge.job_id.in_(unlinked)))
    transaction.execute(delete(Job).where(_is_unlinked()))
