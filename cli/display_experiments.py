"""Plans, experiments and jobs, for a terminal."""

from rich.console import RenderableType
from rich.progress_bar import ProgressBar
from rich.table import Table

from accgap.cli.terminal import lines, moment, plain, table
from accgap.client.errors import describe_failure
from accgap.client.wording import outlook
from accgap.shared.durations import duration
from accgap.shared.views import ExperimentSummary, ExperimentView, JobView, PlanView


def plan(planned: PlanView) -> RenderableType:
    stages = {**planned.stages, "all": planned.jobs}
    rows = [(kind, jobs.total, jobs.cached, jobs.shared, jobs.new) for kind, jobs in stages.items()]
    cost = f"About ${planned.estimated_usd:.4g} for providers, of a ${planned.budget_usd:g} budget"
    counts = table(("jobs", "total", "cached", "shared", "new"), rows)
    return lines(counts, _time(planned), cost if planned.estimated_usd else None)


def _time(planned: PlanView) -> str:
    if planned.jobs.cached == planned.jobs.total:
        return "Nothing is left to run"
    if planned.compute_seconds is None:
        return "No ETA yet: some of these kinds of job have never been timed here"
    work = f"About {duration(planned.compute_seconds)} of device time"
    if planned.eta_seconds is None:
        return f"{work}; no ETA, as no worker that can run it is up"
    return f"{work}; with the queue as it is, finished in about {duration(planned.eta_seconds)}"


def stage_bars(experiment: ExperimentSummary) -> Table:
    bars = Table.grid(padding=(0, 1))
    for kind, stage in experiment.stages.items():
        failed = plain(f"{stage.failed} failed" if stage.failed else "", "red")
        bars.add_row(kind, ProgressBar(1, stage.fraction, width=32), f"{stage.done}/{stage.total}", failed)
    return bars


def status(experiment: ExperimentView) -> RenderableType:
    return lines(
        plain(f"{experiment.name} ({experiment.id}): {outlook(experiment)}", "bold"),
        stage_bars(experiment),
        f"Priority {experiment.priority}; spent ${experiment.spent_usd:.4g} of ${experiment.budget_usd:g}",
        *map(describe_failure, experiment.failures),
    )


def experiments(found: list[ExperimentSummary]) -> RenderableType:
    rows = [
        (
            e.id,
            e.name,
            e.owner,
            e.status,
            f"{e.progress.done}/{e.progress.total}",
            eta(e.eta_seconds),
            moment(e.created_at),
        )
        for e in found
    ]
    return table(("id", "name", "owner", "status", "jobs", "ETA", "submitted"), rows)


def jobs(found: list[JobView]) -> RenderableType:
    rows = [
        (job.id, job.kind, job.label, job.status, job.error or job.waits_for or job.worker) for job in found
    ]
    return table(("id", "kind", "label", "status", "error, wait or worker"), rows)


def eta(seconds: float | None) -> str | None:
    return duration(seconds) if seconds else None
