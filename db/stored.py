"""What is kept from one experiment to the next: uploads, pins and finished jobs."""

from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from accgap.db.database import Database
from accgap.db.graph import belongs_to
from accgap.db.models import Dataset, Job, Pin
from accgap.shared.artifacts.outputs import Output
from accgap.shared.digests import digest
from accgap.shared.errors import NotFoundError
from accgap.shared.models import folder_digest, model_files
from accgap.shared.views import JobStatus


def dataset(session: Session, dataset_id: str) -> Dataset:
    found = session.get(Dataset, dataset_id)
    if found is None:
        raise NotFoundError(f"there is no data set `{dataset_id}`; upload it with `accgap data add`")
    return found


def pinned(database: Database, reference: object, look_up: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """The first answer of `look_up` holds for good, so a later commit on the hub reruns nothing."""
    key = digest(reference)
    with database.read() as session:
        if pin := session.get(Pin, key):
            return pin.value
    value = look_up()
    with database.write() as transaction:
        if pin := transaction.get(Pin, key):
            return pin.value
        transaction.add(Pin(reference=key, value=value))
    return value


def folder_revision(database: Database, folder: Path) -> str:
    """A model folder is hashed again, by the API or a worker, only when a file has changed."""
    state = [(file.name, file.stat().st_size, file.stat().st_ctime_ns) for file in model_files(folder)]
    pin = pinned(database, ["folder", str(folder), state], lambda: {"revision": folder_digest(folder)})
    return str(pin["revision"])


def statuses(session: Session, keys: Collection[str]) -> dict[str, JobStatus]:
    return dict(session.execute(select(Job.key, Job.status).where(Job.key.in_(keys))).all())


def outputs(session: Session, experiment_id: str) -> dict[str, Output]:
    finished = select(Job.key, Job.output).where(belongs_to(experiment_id), Job.status == "succeeded")
    return {key: Output.model_validate(output) for key, output in session.execute(finished.order_by(Job.id))}
