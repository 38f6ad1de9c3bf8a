"""What the API answers with, and the client reads."""

from datetime import datetime
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from accgap.shared.importing.summary import DatasetSummary
from accgap.shared.spec.experiment import Spec

MAX_WAIT_SECONDS = 60

ExperimentKind = Literal["study", "detection"]
Lane = Literal["compute", "light"]
Role = Literal["viewer", "member", "admin"]
ExperimentStatus = Literal["queued", "running", "succeeded", "failed", "cancelled"]
# paused: out of budget. blocked: something it is made from has failed.
JobStatus = Literal["queued", "running", "paused", "blocked", "succeeded", "failed", "cancelled"]

Item = TypeVar("Item")


class View(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, defer_build=True)


class Page(View, Generic[Item]):
    items: list[Item]
    next: str | None
    """Pass it as `cursor` for the next page."""


class JobView(View):
    id: int
    key: str
    kind: str
    label: str
    status: JobStatus
    cached: bool
    """Whether it had finished before the experiment was submitted."""
    attempt: int
    progress: float
    waits_for: str | None
    error: str | None
    worker: str | None
    started_at: datetime | None
    finished_at: datetime | None


class JobDetail(JobView):
    params: dict[str, Any]
    summary: dict[str, Any] | None
    provenance: dict[str, str] | None


class Progress(View):
    total: int
    done: int
    cached: int
    failed: int
    fraction: float
    """Of the jobs, counting running ones in part."""


class ExperimentSummary(View):
    id: str
    name: str
    owner: str
    status: ExperimentStatus
    progress: Progress
    stages: dict[str, Progress]
    """Progress by kind of job."""
    waits_for: str | None
    """Set when nothing runs or can start."""
    queue_position: int | None = None
    """Its place among the experiments that have a job ready; the next free worker serves 1."""
    eta_seconds: float | None = None
    """From measured throughput. Null while a kind of job has never been timed, or nothing can run."""
    priority: int
    """Among its owner's experiments, the highest goes first."""
    out_of_budget: bool
    budget_usd: float
    spent_usd: float
    created_at: datetime

    @property
    def is_over(self) -> bool:
        return self.status not in ("queued", "running")


class ExperimentView(ExperimentSummary):
    failures: list[JobView]
    """The first few failed jobs."""
    spec: Spec
    """As resolved: submitting it again names the same revisions."""


class JobCounts(View):
    total: int
    cached: int
    """Finished already."""
    shared: int
    """Queued or running for another experiment."""
    new: int


class PlanView(View):
    jobs: JobCounts
    stages: dict[str, JobCounts]
    compute_seconds: float | None
    """Device time for the jobs that have not finished. Null while a kind of job has never been timed."""
    eta_seconds: float | None
    """If it were submitted now, with the pool and the queue as they are."""
    estimated_usd: float
    """For the provider jobs that have not finished, without redraws."""
    budget_usd: float
    spec: Spec


class DatasetView(DatasetSummary):
    id: str
    name: str
    owner: str
    created_at: datetime


class RunningJob(View):
    id: int
    kind: str
    user: str
    progress: float
    started_at: datetime


class WorkerView(View):
    name: str
    state: Literal["idle", "busy", "draining", "drained"]
    lane: Lane
    device: str
    memory_bytes: int
    engines: list[str]
    providers: list[str]
    job: RunningJob | None


class UserView(View):
    name: str
    weight: float
    """A user of weight 2 gets twice the time of one of weight 1, while both wait."""
    max_workers: int | None
    """The most compute workers that the user's jobs hold at once."""


class UserUsage(UserView):
    compute_seconds: float
    recent_compute_seconds: float
    """Of the last 24 hours, which is what fair share weighs."""
    usd: float
    running_jobs: int


class UsageView(View):
    days: int
    users: list[UserUsage]


class QueueEntry(View):
    id: str
    kind: ExperimentKind
    name: str
    owner: str
    priority: int
    position: int | None
    """Null while it has no job ready to start."""
    open_jobs: int
    eta_seconds: float | None


class QueueView(View):
    items: list[QueueEntry]


class CallerView(View):
    name: str
    role: Role


class GcView(BaseModel):
    dry_run: bool = Field(description="Whether this is a preview, and nothing was removed")
    jobs: int = Field(description="Jobs that no experiment needs")
    artifacts: int = Field(description="Folders in the store: those jobs' own, and strays")
    bytes: int = Field(description="The size of those folders")
