"""The workers that are alive, and which job each takes next."""

from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache

from sqlalchemy import Double, Executable, Text, bindparam, case, delete, exists, or_, select
from sqlalchemy.orm import Session, aliased

from accgap.db import transitions
from accgap.db.database import Transaction, database_time
from accgap.db.fair_share import standings
from accgap.db.models import Drain, Experiment, ExperimentJob, Job, Worker
from accgap.shared.errors import NotFoundError
from accgap.shared.plan.jobs import PROVIDER, lane_of
from accgap.shared.views import Lane

SCORING_KINDS = ("evaluate", "detect")


@dataclass(frozen=True)
class Device:
    name: str
    memory_bytes: int
    uuid: str | None = None  # of a GPU


@dataclass(frozen=True)
class Member:
    name: str
    skills: list[str]
    lease_seconds: float
    device: Device

    @property
    def seat(self) -> str:
        return self.device.uuid or self.name

    @property
    def lane(self) -> Lane:
        return lane_of(self.skills[0])


def check_in(transaction: Transaction, member: Member, model: str | None) -> None:
    transaction.merge(
        Worker(
            name=member.name,
            skills=member.skills,
            seat=member.seat,
            device=member.device.name,
            memory_bytes=member.device.memory_bytes,
            model=model,
            lease_ends_at=transaction.now + timedelta(seconds=member.lease_seconds),
        )
    )


def leave(transaction: Transaction, name: str) -> None:
    transaction.execute(delete(Worker).where(Worker.name == name))


def claim(transaction: Transaction, member: Member, loaded: str | None) -> transitions.Claim | None:
    # A worker that asks for a job runs none, so one held under its name is a predecessor's.
    for job in transaction.scalars(select(Job).where(Job.status == "running", Job.worker == member.name)).all():
        transitions.lose(transaction, job, f"its worker {member.name} was restarted")
    sweep(transaction)
    best = None if is_drained(transaction, member) else _best_job(transaction, member, loaded)
    check_in(transaction, member, best[0].model if best else loaded)
    return best and transitions.start(transaction, best[0], member.name, best[1], member.lease_seconds)


def sweep(transaction: Transaction) -> bool:
    """Forgets vanished workers and queues their jobs again. Returns whether there were such jobs."""
    transaction.execute(delete(Worker).where(Worker.lease_ends_at < transaction.now))
    return transitions.expire_leases(transaction)


def drain(transaction: Transaction, name: str, *, at_once: bool) -> None:
    """The worker frees its device after its job, or `at_once` hands that back."""
    seat = _worker(transaction, name).seat
    transaction.merge(Drain(seat=seat))
    if at_once:
        seated = select(Worker.name).where(Worker.seat == seat)
        for job in transaction.scalars(
            select(Job).where(Job.status == "running", Job.worker.in_(seated))
        ).all():
            transitions.hand_back(transaction, job)


def resume(transaction: Transaction, name: str) -> None:
    transaction.execute(delete(Drain).where(Drain.seat == _worker(transaction, name).seat))


def is_drained(session: Session, member: Member) -> bool:
    return session.get(Drain, member.seat) is not None


def idle_workers(session: Session) -> list[str]:
    busy = exists().where(Job.status == "running", Job.worker == Worker.name)
    return list(session.scalars(select(Worker.name).where(~busy)))


def live_workers(session: Session) -> list[tuple[Worker, bool]]:
    """Each with whether it is drained."""
    alive = select(Worker, exists().where(Drain.seat == Worker.seat)).order_by(Worker.name)
    return list(session.execute(alive.where(Worker.lease_ends_at >= database_time(session))))


def workers_on_duty(session: Session) -> list[Worker]:
    return [worker for worker, is_drained in live_workers(session) if not is_drained]


def _worker(session: Session, name: str) -> Worker:
    worker = session.get(Worker, name)
    if worker is None:
        raise NotFoundError(f"there is no worker `{name}`; `accgap workers` lists those there are")
    return worker


def _best_job(transaction: Transaction, member: Member, loaded: str | None) -> tuple[Job, str] | None:
    """With the user whose turn it is: by least share, then priority, then the loaded model, then age."""
    users = standings(transaction, member.lane, transaction.now).values()
    shares = {user.name: user.share for user in users if not user.is_at_cap}
    if not shares:
        return None
    values = {
        "name": member.name,
        "skills": member.skills,
        "memory_bytes": member.device.memory_bytes,
        "loaded": loaded or "",
        "now": transaction.now,
    }
    for number, (user, share) in enumerate(shares.items()):
        values |= {f"user_{number}": user, f"share_{number}": share}
    best = transaction.execute(_choice(len(shares)), values).first()
    return (best[0], best[1]) if best else None


@lru_cache(maxsize=16)  # building it takes longer than running it, under the lock
def _choice(users: int) -> Executable:
    shares = {
        bindparam(f"user_{number}", type_=Text): bindparam(f"share_{number}", type_=Double)
        for number in range(users)
    }
    running = aliased(Job)
    # One job per provider at a time makes that job's limits the whole pool's.
    busy_providers = select(running.skill).where(
        running.status == "running", running.skill.startswith(PROVIDER)
    )
    # Scoring takes less time than loading, so a detector's scores are left to the worker that holds it,
    # unless that worker could not take them.
    held_elsewhere = exists().where(
        Worker.model == Job.model, Worker.name != bindparam("name"), Worker.memory_bytes >= Job.memory_bytes
    )
    is_loaded = Job.model == bindparam("loaded")
    return (
        select(Job, Experiment.owner)
        .join(ExperimentJob, ExperimentJob.job_id == Job.id)
        .join(Experiment)
        .where(
            Job.status == "queued",
            Job.is_ready,
            Job.skill.in_(bindparam("skills", expanding=True)),
            Job.skill.not_in(busy_providers),
            Job.memory_bytes <= bindparam("memory_bytes"),
            or_(Job.kind.not_in(SCORING_KINDS), is_loaded, ~held_elsewhere),
            or_(Job.not_before.is_(None), Job.not_before <= bindparam("now")),
            Experiment.cancelled_at.is_(None),
            Experiment.owner.in_(list(shares)),
        )
        .order_by(
            case(shares, value=Experiment.owner),
            Experiment.priority.desc(),
            case((is_loaded, 0), else_=1),
            Experiment.id,
            # Workers spread over an experiment's generators, or each of them would load them all.
            case(((Job.kind == "generate") & held_elsewhere, 1), else_=0),
            Job.id,
        )
        .limit(1)
    )
