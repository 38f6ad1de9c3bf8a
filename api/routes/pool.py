"""The workers, the queue and who has used them."""

from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from accgap.api.bodies import Document, body_of
from accgap.api.service import Admin, Anyone, Service, TheService
from accgap.db import pool, usage
from accgap.db.database import database_time
from accgap.db.fair_share import standings
from accgap.db.forecast import Forecast
from accgap.db.models import Job, User, Worker
from accgap.shared.errors import NotFoundError
from accgap.shared.plan.jobs import COMPUTE, PROVIDER, VLLM, lane_of
from accgap.shared.spec.base import Integer, Number, Strict
from accgap.shared.spec.loading import validate
from accgap.shared.views import (
    CallerView,
    Page,
    QueueEntry,
    QueueView,
    RunningJob,
    UsageView,
    UserUsage,
    UserView,
    WorkerView,
)

ENGINES = {COMPUTE: "transformers", VLLM: "vllm"}

router = APIRouter(tags=["pool"])
NAME_PATTERN = r"^[^\x00-\x1f]{1,300}$"
Name = Annotated[str, Path(pattern=NAME_PATTERN)]
Days = Annotated[int, Query(ge=1, le=3650)]


class UserChange(Strict):
    weight: Annotated[Number, Field(ge=0.01, le=100)] = 1
    max_workers: Annotated[Integer, Field(ge=0, le=10_000)] | None = None
    """Null lifts the cap."""


@router.get("/workers")
def list_workers(service: TheService) -> Page[WorkerView]:
    with service.database.read() as session:
        running = {job.worker: job for job in session.scalars(select(Job).where(Job.status == "running"))}
        workers = pool.live_workers(session)
        return Page(items=[_view(worker, running.get(worker.name), out) for worker, out in workers], next=None)


@router.post("/workers/{name}/drain")
def drain_worker(
    service: TheService,
    _caller: Admin,
    name: Name,
    at_once: Annotated[bool, Query(description="Hand the running job back, and do not finish it")] = False,
) -> WorkerView:
    """Take a worker's device out of use, until it is resumed."""
    with service.database.write() as transaction:
        pool.drain(transaction, name, at_once=at_once)
    return _after_change(service, name)


@router.post("/workers/{name}/resume")
def resume_worker(service: TheService, _caller: Admin, name: Name) -> WorkerView:
    with service.database.write() as transaction:
        pool.resume(transaction, name)
    return _after_change(service, name)


@router.get("/queue")
def read_queue(service: TheService) -> QueueView:
    """The unfinished experiments and detections, in the order in which workers serve them."""
    with service.database.read() as session:
        forecast = Forecast(session)
    entries = [
        QueueEntry(
            id=backlog.id,
            kind=backlog.kind,
            name=backlog.name,
            owner=backlog.owner,
            priority=backlog.priority,
            position=forecast.positions.get(backlog.id),
            open_jobs=backlog.jobs.total(),
            eta_seconds=forecast.eta_seconds(backlog),
        )
        for backlog in forecast.backlogs.values()
    ]
    return QueueView(
        items=sorted(entries, key=lambda entry: (entry.position is None, entry.position, entry.id))
    )


@router.get("/usage")
def read_usage(service: TheService, days: Days = 30) -> UsageView:
    """Each user's time on compute workers, and dollars paid to providers."""
    with service.database.read() as session:
        return UsageView(days=days, users=_usage(session, timedelta(days=days)))


@router.patch("/users/{name:path}", openapi_extra=body_of(UserChange))
def change_user(service: TheService, _caller: Admin, name: Name, document: Document) -> UserView:
    """Set a user's weight or cap. A key that is left out stays as it is."""
    changes = validate(UserChange, document).model_dump(exclude_unset=True)
    with service.database.write() as transaction:
        user = transaction.get(User, name)
        if user is None:
            raise NotFoundError(f"there is no user `{name}`; `accgap usage` lists those there are")
        for key, value in changes.items():
            setattr(user, key, value)
        view = UserView(name=user.name, weight=user.weight, max_workers=user.max_workers)
    service.forecasts.forget()
    service.dispatcher.wake_workers()
    return view


@router.get("/me")
async def read_caller(caller: Anyone) -> CallerView:
    return CallerView(name=caller.name, role=caller.role)


def _after_change(service: Service, name: str) -> WorkerView:
    service.forecasts.forget()
    service.dispatcher.wake_workers()
    for worker in list_workers(service).items:
        if worker.name == name:
            return worker
    raise NotFoundError(f"the worker `{name}` has stopped; `accgap workers` lists those there are")


def _view(worker: Worker, job: Job | None, is_drained: bool) -> WorkerView:
    # Until it has noticed, a drained worker still holds its model.
    leaving = "draining" if job or worker.model else "drained"
    return WorkerView(
        name=worker.name,
        state=leaving if is_drained else "busy" if job else "idle",
        lane=lane_of(worker.skills[0]),
        device=worker.device,
        memory_bytes=worker.memory_bytes,
        engines=[engine for skill, engine in ENGINES.items() if skill in worker.skills],
        providers=[skill.removeprefix(PROVIDER) for skill in worker.skills if skill.startswith(PROVIDER)],
        job=job and RunningJob.model_validate(job, from_attributes=True),
    )


def _usage(session: Session, period: timedelta) -> list[UserUsage]:
    now = database_time(session)
    seconds, usd = usage.seconds_since(session, "compute", now - period), usage.usd_since(session, now - period)
    return [
        UserUsage(
            name=name,
            weight=user.weight,
            max_workers=user.cap,
            compute_seconds=seconds.get(name, 0) + user.running_seconds,
            recent_compute_seconds=user.seconds,
            usd=usd.get(name, 0),
            running_jobs=user.running,
        )
        for name, user in sorted(standings(session, "compute", now).items())
    ]
