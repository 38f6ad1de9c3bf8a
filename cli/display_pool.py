"""Workers, the queue and usage, for a terminal."""

from rich.console import RenderableType
from rich.filesize import decimal

from accgap.cli.display_experiments import eta
from accgap.cli.terminal import table
from accgap.shared.durations import duration
from accgap.shared.views import GcView, QueueEntry, RunningJob, UsageView, UserView, WorkerView


def workers(found: list[WorkerView]) -> RenderableType:
    rows = [
        (
            w.name,
            w.state,
            w.device,
            decimal(w.memory_bytes),
            ", ".join([*w.engines, *w.providers]) or w.lane,
            _job(w.job),
        )
        for w in found
    ]
    return table(("name", "state", "device", "memory", "runs", "job"), rows) if rows else "No worker is up."


def worker(found: WorkerView) -> RenderableType:
    return workers([found])


def _job(job: RunningJob | None) -> str | None:
    return f"{job.id}: {job.kind} for {job.user}, {job.progress:.0%}" if job else None


def queue(found: list[QueueEntry]) -> RenderableType:
    rows = [(e.id, e.position, e.name, e.owner, e.priority, e.open_jobs, eta(e.eta_seconds)) for e in found]
    header = ("id", "position", "name", "owner", "priority", "jobs left", "ETA")
    return table(header, rows) if rows else "The queue is empty."


def usage(found: UsageView) -> RenderableType:
    rows = [
        (
            *(u.name, duration(u.compute_seconds), duration(u.recent_compute_seconds), f"${u.usd:.2f}"),
            *(u.running_jobs, f"{u.weight:g}", u.max_workers),
        )
        for u in found.users
    ]
    return table(("user", f"last {found.days} d", "last 24 h", "paid", "running", "weight", "cap"), rows)


def user(found: UserView) -> RenderableType:
    return table(("user", "weight", "cap"), [(found.name, f"{found.weight:g}", found.max_workers)])


def describe_garbage(found: GcView) -> str:
    verb = "Would remove" if found.dry_run else "Removed"
    return f"{verb} {found.jobs:,} jobs and {found.artifacts:,} artifacts ({decimal(found.bytes)})."
