"""Submitting, following and steering experiments."""

from collections.abc import Callable
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from accgap.api.bodies import Document, body_of
from accgap.api.paging import Cursor, Limit, page_of
from accgap.api.parameters import Id, IdempotencyKey, Wait
from accgap.api.planning import describe_plan, plan_spec
from accgap.api.service import Member, Service, TheService, require_owner
from accgap.api.submitting import submit_spec
from accgap.api.waiting import wait_for_end
from accgap.db import experiments, status
from accgap.db.database import Transaction
from accgap.db.models import Experiment, ExperimentJob, Job
from accgap.db.tokens import Caller
from accgap.shared.errors import InputError
from accgap.shared.spec.base import Integer, Strict
from accgap.shared.spec.experiment import Budget, Spec
from accgap.shared.spec.loading import validate
from accgap.shared.views import ExperimentSummary, ExperimentView, JobView, Page, PlanView

FAILURES_SHOWN = 10
MAX_PRIORITY = 100

router = APIRouter(prefix="/experiments", tags=["experiments"])


class Change(Strict):
    budget: Budget | None = None
    priority: Annotated[Integer, Field(ge=-MAX_PRIORITY, le=MAX_PRIORITY)] | None = None


@router.post("", status_code=202, openapi_extra=body_of(Spec))
def submit(
    service: TheService,
    caller: Member,
    document: Document,
    response: Response,
    idempotency_key: IdempotencyKey = None,
    resume: Annotated[bool, Query(description="Go on with your unfinished experiment of this spec")] = False,
    priority: Annotated[
        int, Query(ge=-MAX_PRIORITY, le=MAX_PRIORITY, description="Among your experiments; higher goes first")
    ] = 0,
) -> ExperimentView:
    """Queue a spec's jobs. Those that any experiment has run, or is running, are reused."""
    spec = validate(Spec, document)
    experiment_id = submit_spec(
        service, caller.name, spec, idempotency_key=idempotency_key, priority=priority, resume=resume
    )
    response.headers["Location"] = f"/v1/experiments/{experiment_id}"
    return read(service, experiment_id)


@router.post("/plan", openapi_extra=body_of(Spec))
def dry_run(service: TheService, caller: Member, document: Document) -> PlanView:
    """Check a spec, and count its jobs, time and dollars, without running anything."""
    return describe_plan(service, plan_spec(service, validate(Spec, document)), caller.name)


@router.get("")
def list_experiments(
    service: TheService,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[ExperimentSummary]:
    """Newest first."""
    query = select(Experiment).filter_by(kind="study").order_by(Experiment.id.desc()).limit(limit + 1)
    with service.database.read() as session:
        found = session.scalars(query.where(Experiment.id < cursor) if cursor else query).all()
        summaries = [status.summarise(session, experiment) for experiment in found]
        return page_of([service.forecasts.add_to(summary, session) for summary in summaries], limit)


@router.get("/{experiment_id}", name="read")
async def wait_and_read(service: TheService, experiment_id: Id, wait: Wait = 0) -> ExperimentView:
    await wait_for_end(service, "study", experiment_id, wait)
    return await run_in_threadpool(read, service, experiment_id)


def read(service: Service, experiment_id: str) -> ExperimentView:
    with service.database.read() as session:
        experiment = experiments.get(session, experiment_id)
        view = _view(session, experiment, service.tallies.of(session, experiment_id))
        return service.forecasts.add_to(view, session)


@router.post("/{experiment_id}/cancel")
def cancel(service: TheService, caller: Member, experiment_id: Id) -> ExperimentView:
    """Stop the jobs that no other experiment needs. Finished jobs are kept."""
    return _steer(service, caller, experiment_id, experiments.cancel)


@router.post("/{experiment_id}/retry")
def retry(service: TheService, caller: Member, experiment_id: Id) -> ExperimentView:
    """Queue the jobs that failed or were cancelled."""
    return _steer(service, caller, experiment_id, experiments.retry)


@router.patch("/{experiment_id}", openapi_extra=body_of(Change))
def change(service: TheService, caller: Member, experiment_id: Id, document: Document) -> ExperimentView:
    """Set the budget, the priority or both. Jobs that ran out of budget go on."""
    asked = validate(Change, document)
    if asked.budget is None and asked.priority is None:
        raise InputError("there is nothing to change; give `budget`, `priority` or both")

    def apply(transaction: Transaction, experiment: Experiment) -> None:
        if asked.budget:
            experiments.set_budget(transaction, experiment, asked.budget.usd)
        if asked.priority is not None:
            experiment.priority = asked.priority

    return _steer(service, caller, experiment_id, apply)


def _steer(
    service: Service, caller: Caller, experiment_id: str, action: Callable[[Transaction, Experiment], None]
) -> ExperimentView:
    with service.database.write() as transaction:
        experiment = experiments.get(transaction, experiment_id)
        require_owner(caller, experiment.owner)
        action(transaction, experiment)
    service.forecasts.forget()
    service.tallies.forget()
    service.dispatcher.wake_workers()
    return read(service, experiment_id)


def _view(session: Session, experiment: Experiment, tallies: list[status.Tally]) -> ExperimentView:
    summary = status.summarise(session, experiment, tallies)
    failures = _failures(session, experiment) if summary.progress.failed else []
    return ExperimentView(**dict(summary), failures=failures, spec=experiment.spec)


def _failures(session: Session, experiment: Experiment) -> list[JobView]:
    failed = status.job_rows().where(ExperimentJob.experiment_id == experiment.id, Job.status == "failed")
    return status.describe_jobs(session, failed.limit(FAILURES_SHOWN))
