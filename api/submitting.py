"""From a checked spec to a queued experiment."""

from accgap.api.planning import plan_spec
from accgap.api.service import Service, require_member
from accgap.db import experiments
from accgap.db.tokens import Caller
from accgap.shared.spec.experiment import Spec


def submit_spec(
    service: Service,
    caller: Caller,
    spec: Spec,
    *,
    idempotency_key: str | None = None,
    priority: int = 0,
    resume: bool = False,
) -> str:
    """Returns the experiment's id."""
    require_member(caller)
    planned = plan_spec(service, spec)
    submission = experiments.Submission(
        caller.name,
        planned.spec,
        planned.plan,
        planned.budget_usd,
        idempotency_key,
        priority,
        planned.workloads,
    )
    with service.database.write() as transaction:
        experiment_id = experiments.submit(transaction, submission, resume=resume).id
    service.dispatcher.wake_workers()
    return experiment_id
