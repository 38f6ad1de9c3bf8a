"""Submitting, cancelling and retrying experiments."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy import exists, insert, select
from sqlalchemy.orm import Session

from accgap.db import transitions
from accgap.db.database import Transaction
from accgap.db.graph import belongs_to
from accgap.db.models import Experiment, ExperimentJob, Job
from accgap.shared.digests import digest
from accgap.shared.errors import ConflictError, NotFoundError
from accgap.shared.plan.graph import Plan
from accgap.shared.plan.jobs import PlannedJob
from accgap.shared.plan.workload import Workload
from accgap.shared.spec.experiment import Spec


@dataclass(frozen=True)
class Submission:
    owner: str
    spec: Spec
    plan: Plan
    budget_usd: float
    idempotency_key: str | None = None
    priority: int = 0
    workloads: Mapping[str, Workload] = field(default_factory=dict)

    @property
    def fingerprint(self) -> str:
        return digest([self.spec.model_dump(mode="json", exclude={"budget"}), sorted(self.plan.jobs)])


def get(session: Session, experiment_id: str) -> Experiment:
    experiment = session.get(Experiment, experiment_id)
    if experiment is None or experiment.kind != "study":
        raise NotFoundError(f"there is no experiment `{experiment_id}`; `accgap list` shows those there are")
    return experiment


def submit(transaction: Transaction, submission: Submission, *, resume: bool = False) -> Experiment:
    """With `resume`, the owner's unfinished experiment of this spec goes on, and keeps what it has spent."""
    if earlier := repeated(transaction, submission.owner, submission.idempotency_key, submission.fingerprint):
        return earlier
    experiment = _unfinished_twin(transaction, submission) if resume else None
    if experiment is None:
        experiment = _create(transaction, submission)
    else:
        experiment.priority = submission.priority or experiment.priority
        if submission.spec.budget:
            set_budget(transaction, experiment, submission.spec.budget.usd)
    retry(transaction, experiment)
    return experiment


def repeated(session: Session, owner: str, idempotency_key: str | None, fingerprint: str) -> Experiment | None:
    """What an earlier request with this key made."""
    if idempotency_key is None:
        return None
    earlier = session.scalar(select(Experiment).filter_by(owner=owner, idempotency_key=idempotency_key))
    if earlier and earlier.fingerprint != fingerprint:
        raise ConflictError(f"this Idempotency-Key was used for another request ({earlier.id}); send a new key")
    return earlier


def retry(transaction: Transaction, experiment: Experiment) -> None:
    experiment.cancelled_at = None
    transitions.revive(transaction, experiment.id)


def cancel(transaction: Transaction, experiment: Experiment) -> None:
    if not _is_unfinished(transaction, experiment):
        what = "detection" if experiment.kind == "detection" else "experiment"
        raise ConflictError(f"the {what} has already succeeded, so there is nothing to cancel")
    experiment.cancelled_at = experiment.cancelled_at or transaction.now
    transitions.cancel_unneeded(transaction)


def set_budget(transaction: Transaction, experiment: Experiment, usd: float) -> None:
    experiment.budget_usd = usd
    experiment.spec = experiment.spec | {"budget": {"usd": usd}}
    transitions.unpause(transaction, experiment.id)


def new_id(transaction: Transaction) -> str:
    return f"{int(transaction.now.timestamp() * 1000):011x}{secrets.token_hex(3)}"


def add(
    transaction: Transaction,
    experiment: Experiment,
    jobs: dict[str, PlannedJob],
    workloads: Mapping[str, Workload],
) -> None:
    """`jobs` holds every job's inputs too, so that whatever is lost can be made again."""
    transaction.add(experiment)
    transaction.flush()
    links = [
        {"job_id": job_id, "label": jobs[key].label, "cached": status == "succeeded"}
        for key, (job_id, status) in transitions.enqueue(transaction, jobs, workloads).items()
    ]
    transaction.execute(insert(ExperimentJob).values(experiment_id=experiment.id), links)


def _create(transaction: Transaction, submission: Submission) -> Experiment:
    plan = submission.plan
    experiment = Experiment(
        id=new_id(transaction),
        name=submission.spec.name,
        owner=submission.owner,
        spec=submission.spec.model_dump(mode="json"),
        layout={name: layout.model_dump() for name, layout in plan.domains.items()},
        fingerprint=submission.fingerprint,
        idempotency_key=submission.idempotency_key,
        priority=submission.priority,
        budget_usd=submission.budget_usd,
        created_at=transaction.now,
    )
    add(transaction, experiment, plan.jobs, submission.workloads)
    return experiment


def _unfinished_twin(transaction: Transaction, submission: Submission) -> Experiment | None:
    twins = select(Experiment).filter_by(owner=submission.owner, fingerprint=submission.fingerprint)
    latest = transaction.scalar(twins.order_by(Experiment.id.desc()).limit(1))
    return latest if latest and _is_unfinished(transaction, latest) else None


def _is_unfinished(session: Session, experiment: Experiment) -> bool:
    return bool(session.scalar(select(exists().where(belongs_to(experiment.id), Job.status != "succeeded"))))
