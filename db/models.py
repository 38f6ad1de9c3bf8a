"""The tables."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any, ClassVar

from sqlalchemy import (
    JSON,
    BigInteger,
    DateTime,
    Dialect,
    ForeignKey,
    Index,
    MetaData,
    Text,
    TypeDecorator,
    UniqueConstraint,
)
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from accgap.shared.views import ExperimentKind, JobStatus, Role


class UtcDateTime(TypeDecorator[datetime]):
    """SQLite keeps no time zone."""

    impl = DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "pk": "pk_%(table_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        }
    )
    type_annotation_map: ClassVar = {
        str: Text,
        ExperimentKind: Text,
        JobStatus: Text,
        Role: Text,
        datetime: UtcDateTime,
        dict[str, Any]: JSON(none_as_null=True),
        list[str]: JSON,
    }


class User(Base):
    __tablename__ = "users"

    name: Mapped[str] = mapped_column(primary_key=True)
    weight: Mapped[float] = mapped_column(default=1)
    max_workers: Mapped[int | None]  # compute jobs at once
    created_at: Mapped[datetime]


class Token(Base):
    __tablename__ = "tokens"

    digest: Mapped[str] = mapped_column(primary_key=True)
    user: Mapped[str] = mapped_column(ForeignKey(User.name))
    role: Mapped[Role]
    created_at: Mapped[datetime]


class SignIn(Base):
    """A browser's session. Its cookie is not the token, and ends with it."""

    __tablename__ = "sign_ins"

    digest: Mapped[str] = mapped_column(primary_key=True)  # of the cookie
    token: Mapped[str] = mapped_column(ForeignKey(Token.digest, ondelete="CASCADE"), index=True)
    expires_at: Mapped[datetime]


class Dataset(Base):
    __tablename__ = "datasets"

    id: Mapped[str] = mapped_column(primary_key=True)
    name: Mapped[str]
    owner: Mapped[str] = mapped_column(ForeignKey(User.name))
    summary: Mapped[dict[str, Any]]
    artifact: Mapped[dict[str, Any]]
    created_at: Mapped[datetime]


class Pin(Base):
    """What a model's or a hub data set's name meant when it was first used."""

    __tablename__ = "pins"

    reference: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[dict[str, Any]]


class Experiment(Base):
    """A user's reason for running some jobs. Its status is not stored: it follows from theirs."""

    __tablename__ = "experiments"
    __table_args__ = (UniqueConstraint("owner", "idempotency_key"),)

    id: Mapped[str] = mapped_column(primary_key=True)  # sorts by age
    kind: Mapped[ExperimentKind] = mapped_column(default="study")
    name: Mapped[str]
    owner: Mapped[str] = mapped_column(ForeignKey(User.name))
    spec: Mapped[dict[str, Any]]
    layout: Mapped[dict[str, Any]] = mapped_column(deferred=True)
    fingerprint: Mapped[str] = mapped_column(index=True)  # of the spec, less its budget
    idempotency_key: Mapped[str | None]
    priority: Mapped[int] = mapped_column(default=0)
    budget_usd: Mapped[float]
    spent_usd: Mapped[float] = mapped_column(default=0)  # requests in flight count at their worst case
    created_at: Mapped[datetime]
    cancelled_at: Mapped[datetime | None]


class Job(Base):
    __tablename__ = "jobs"
    # A deleted job's id must not come back, or a worker that still runs it would pass the fence.
    __table_args__ = (Index(None, "status", "is_ready", "skill"), {"sqlite_autoincrement": True})

    id: Mapped[int] = mapped_column(primary_key=True)
    key: Mapped[str] = mapped_column(unique=True)
    kind: Mapped[str]
    params: Mapped[dict[str, Any]]
    skill: Mapped[str]
    model: Mapped[str | None]
    workload: Mapped[str]  # jobs of one workload take about the same time per unit of `work`
    work: Mapped[float]
    memory_bytes: Mapped[int] = mapped_column(BigInteger)  # the least that its device must have
    status: Mapped[JobStatus]
    is_ready: Mapped[bool]  # whether all its inputs have succeeded
    attempt: Mapped[int] = mapped_column(default=0)
    losses: Mapped[int] = mapped_column(default=0)
    errors: Mapped[int] = mapped_column(default=0)
    progress: Mapped[float] = mapped_column(default=0)
    worker: Mapped[str | None]
    user: Mapped[str | None]  # on whose turn it last started
    lease_ends_at: Mapped[datetime | None]
    not_before: Mapped[datetime | None]
    error: Mapped[str | None]
    # Kept when the job is queued again, to tell whether it comes out the same.
    output: Mapped[dict[str, Any] | None]
    created_at: Mapped[datetime]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class Edge(Base):
    __tablename__ = "edges"

    job_id: Mapped[int] = mapped_column(ForeignKey(Job.id), primary_key=True)
    input_id: Mapped[int] = mapped_column(ForeignKey(Job.id), primary_key=True, index=True)


class ExperimentJob(Base):
    __tablename__ = "experiment_jobs"

    experiment_id: Mapped[str] = mapped_column(ForeignKey(Experiment.id), primary_key=True)
    job_id: Mapped[int] = mapped_column(ForeignKey(Job.id), primary_key=True, index=True)
    label: Mapped[str]
    cached: Mapped[bool]  # finished before this experiment was submitted


class Outcome(StrEnum):
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    LOST = "lost"
    INTERRUPTED = "interrupted"


class Attempt(Base):
    __tablename__ = "attempts"

    job_id: Mapped[int] = mapped_column(ForeignKey(Job.id), primary_key=True)
    number: Mapped[int] = mapped_column(primary_key=True)
    worker: Mapped[str]
    log: Mapped[str] = mapped_column(default="")
    outcome: Mapped[str | None]
    started_at: Mapped[datetime]
    finished_at: Mapped[datetime | None]


class Worker(Base):
    __tablename__ = "workers"

    name: Mapped[str] = mapped_column(primary_key=True)
    skills: Mapped[list[str]]
    seat: Mapped[str]  # its GPU's UUID, or else its name
    device: Mapped[str]
    memory_bytes: Mapped[int] = mapped_column(BigInteger)
    model: Mapped[str | None]
    lease_ends_at: Mapped[datetime]


class Drain(Base):
    """A seat that is out of use. It outlives the worker, so a restart does not take a borrowed GPU back."""

    __tablename__ = "drains"

    seat: Mapped[str] = mapped_column(primary_key=True)


class Usage(Base):
    """How long a user's attempts held workers, by the hour in which they ended."""

    __tablename__ = "usage"

    hour: Mapped[datetime] = mapped_column(primary_key=True)
    user: Mapped[str] = mapped_column(ForeignKey(User.name), primary_key=True)
    lane: Mapped[str] = mapped_column(primary_key=True)
    seconds: Mapped[float]


class Throughput(Base):
    """What a workload's finished jobs took, with the older ones counting less."""

    __tablename__ = "throughputs"

    workload: Mapped[str] = mapped_column(primary_key=True)
    work: Mapped[float]
    seconds: Mapped[float]


class Payment(Base):
    """One request to a provider: reserved at its worst case, then settled."""

    __tablename__ = "payments"
    __table_args__ = (Index(None, "request", "provider"),)

    id: Mapped[int] = mapped_column(primary_key=True)
    provider: Mapped[str]
    request: Mapped[str]
    # Deleting an experiment keeps the answers that it paid for.
    experiment_id: Mapped[str | None] = mapped_column(
        ForeignKey(Experiment.id, ondelete="SET NULL"), index=True
    )
    user: Mapped[str] = mapped_column(ForeignKey(User.name))
    usd: Mapped[float]
    answer: Mapped[dict[str, Any] | None]
    created_at: Mapped[datetime]
